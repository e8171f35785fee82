package program

import "syscall"

// dieWithParent keeps workers from outliving a test binary that timed out.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
