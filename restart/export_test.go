package restart

var TakeOver = takeOver
