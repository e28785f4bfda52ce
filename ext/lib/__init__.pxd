# Header-only parts: cimported, so the compiler checks what they use, and still inlined.
