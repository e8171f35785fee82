//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// REPEAT fills the register y, whose lower half is x, with the byte in AX.
#define REPEAT(x, y) \
	VMOVD        AX, x \
	VPBROADCASTB x, y

// STORE writes the high bits of y's bytes to one half of a block's mask.
#define STORE(y, mask, half) \
	VPMOVMSKB y, AX \
	MOVL      AX, (mask+4*half)(DI)

// CLASSIFY describes 32 bytes. The comparison with a space is signed, so the
// bytes from 0x80 up count as less.
#define CLASSIFY(half) \
	VMOVDQU  (32*half)(SI), Y4 \
	STORE(Y4, block_nonASCII, half) \
	VPCMPEQB Y4, Y0, Y5 \
	STORE(Y5, block_delimiters, half) \
	VPCMPEQB Y4, Y1, Y5 \
	STORE(Y5, block_quotes, half) \
	VPCMPEQB Y4, Y2, Y5 \
	VPCMPGTB Y4, Y3, Y6 \
	VPOR     Y5, Y6, Y5 \
	STORE(Y5, block_special, half)

// func classifyAVX2(blocks []block, text []byte, delimiter byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-49
	MOVQ    blocks_base+0(FP), DI
	MOVQ    blocks_len+8(FP), CX
	MOVQ    text_base+24(FP), SI
	MOVBLZX delimiter+48(FP), AX
	REPEAT(X0, Y0)
	MOVL    $0x22, AX // quote
	REPEAT(X1, Y1)
	MOVL    $0x5c, AX // backslash
	REPEAT(X2, Y2)
	MOVL    $0x20, AX // space
	REPEAT(X3, Y3)

next:
	DECQ CX
	JS   done
	CLASSIFY(0)
	CLASSIFY(1)
	ADDQ $const_blockSize, SI
	ADDQ $block__size, DI
	JMP  next

done:
	VZEROUPPER
	RET
