// Hides AVX-512, AMX and VNNI from a process and its children, so that goalsum and its peers all
// run their AVX2 kernels. It needs Linux, and `cpuid_fault` among the flags in /proc/cpuinfo.
//
//   cc -O2 -shared -fPIC reference/peers/avx2_only.c -o avx2_only.so
//   LD_PRELOAD=$PWD/avx2_only.so goalsum info
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static int set_handler(int number, const struct sigaction *action, struct sigaction *old) {
  static int (*real)(int, const struct sigaction *, struct sigaction *);
  if (!real) real = dlsym(RTLD_NEXT, "sigaction");
  return real(number, action, old);
}

// CPUID raises SIGSEGV, so the program may not take that signal for itself.
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  return set_handler(number, number == SIGSEGV ? NULL : action, old);
}

static long allow_cpuid(int is_allowed) {
  return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed);
}

static void answer_cpuid(int number, siginfo_t *cause, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const unsigned char *code = (void *)registers[REG_RIP];
  if (cause->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0xa2) {
    // A real fault, which ends the process when it comes again.
    set_handler(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return;
  }
  unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
  allow_cpuid(1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(0);
  // Every AVX-512 and AMX bit; then AVX-VNNI, AVX-512's BF16, and the later VNNIs and AVX10.
  if (leaf == 7 && subleaf == 0) b &= ~0xdc230000, c &= ~0x5842, d &= ~0x3c0010c;
  if (leaf == 7 && subleaf == 1) a &= ~0x30, d = 0;
  registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
  set_handler(SIGSEGV, &(struct sigaction){.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO}, NULL);
  if (allow_cpuid(0) != 0) {
    perror("avx2_only: this processor cannot trap CPUID");
    exit(EXIT_FAILURE);
  }
}
