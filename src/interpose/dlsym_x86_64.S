/* dlsym for x86-64; see dlsym.c. */
    .text
    .globl dlsym
    .type dlsym, @function
    .hidden dlsym_route
dlsym:
    .cfi_startproc
    endbr64
    movq (%rsp), %rdx
    subq $24, %rsp
    .cfi_adjust_cfa_offset 24
    movq %rdi, (%rsp)
    movq %rsi, 8(%rsp)
    call dlsym_route
    movq (%rsp), %rdi
    movq 8(%rsp), %rsi
    addq $24, %rsp
    .cfi_adjust_cfa_offset -24
    testq %rdx, %rdx
    jz 1f
    jmp *%rdx
1:  ret
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", @progbits
