# Kernels that are compiled for several instruction sets: see forms.h.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "forms.h" nogil:
    # Calls `kernel(form, *arguments)`. The kernel returns an int64_t, and takes no Python object.
    int64_t in_best_form "FASTMR_IN_BEST_FORM"(...)

cdef extern from "forms.h" namespace "fastmr" nogil:
    int choose_form(int form)
    uint64_t equal_mask_in(int form, const uint8_t* data, ...)
    uint64_t non_ascii_mask_in(int form, const uint8_t* data, ...)
    uint32_t* list_bits_in(int form, uint64_t mask, uint32_t base, uint32_t* out)
