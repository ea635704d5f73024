/* dlsym for aarch64; see dlsym.c. Every wrapped name begins with 'c' or '_'. The jump is through
 * x16, which branch target identification accepts at a function's start. */
    .text
    .globl dlsym
    .type dlsym, %function
    .hidden dlsym_next
    .hidden dlsym_route
    .p2align 2
dlsym:
    .cfi_startproc
    hint #34 /* bti c */
    adrp x16, dlsym_next
    ldr x16, [x16, #:lo12:dlsym_next]
    cbz x16, 1f
    ldrb w2, [x1]
    cmp w2, #0x63
    b.eq 1f
    cmp w2, #0x5f
    b.eq 1f
    br x16
1:  stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x1, [sp, #16]
    mov x2, x30
    bl dlsym_route
    mov x16, x1
    cbz x16, 2f
    ldp x0, x1, [sp, #16]
2:  ldp x29, x30, [sp], #32
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    cbz x16, 3f
    br x16
3:  ret
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits
