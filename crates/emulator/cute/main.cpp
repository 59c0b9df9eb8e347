// The kernels and the emulator were written from one reading of the PTX manual, so they could agree
// and both be wrong. This holds each against CuTe. scripts/layout-check builds and runs it.
#include "sm80.h"
#include "sm90.h"

int main() {
  check_sm80();
  check_sm90();
  printf("%d of %d layout checks agree with CuTe\n", checks - failures, checks);
  return failures != 0;
}
