#include "context_switch.h"

#if defined(__x86_64__)

/* swapcontext makes a system call for the signal mask, which would be most of the model's time. */
__asm__(".pushsection .text\n"
        ".globl context_switch\n"
        ".hidden context_switch\n"
        ".type context_switch, @function\n"
        "context_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".size context_switch, . - context_switch\n"
        ".popsection\n");

enum {
    SAVED_REGISTERS = 6
};

void context_prepare(machine_context *context, char *stack, size_t stack_bytes,
                     void (*entry)(void)) {
    void (**top)(void) = (void (**)(void))(stack + stack_bytes);
    top[-1] = NULL; /* where `entry` would return to, which also aligns its frame */
    top[-2] = entry;
    *context = (void *)(top - 2 - SAVED_REGISTERS);
}

#else

void context_prepare(machine_context *context, char *stack, size_t stack_bytes,
                     void (*entry)(void)) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_bytes};
    makecontext(context, entry, 0);
}

void context_switch(machine_context *from, machine_context *to) {
    swapcontext(from, to);
}

#endif
