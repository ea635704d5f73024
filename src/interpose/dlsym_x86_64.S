/* dlsym for x86-64; see dlsym.c. Every wrapped name begins with 'c' or '_'. */
    .text
    .globl dlsym
    .type dlsym, @function
    .hidden dlsym_next
    .hidden dlsym_route
dlsym:
    .cfi_startproc
    endbr64
    movq dlsym_next(%rip), %rax
    testq %rax, %rax
    jz 1f
    cmpb $'c', (%rsi)
    je 1f
    cmpb $'_', (%rsi)
    je 1f
    jmp *%rax
1:  movq (%rsp), %rdx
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
    jz 2f
    jmp *%rdx
2:  ret
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", @progbits
