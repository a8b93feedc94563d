# What the compiler needs of the C library. ctypes has most of it, but is slow to import.
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from posix.dlfcn cimport dlsym
from posix.mman cimport PROT_EXEC, PROT_READ, mprotect

cdef extern from "<dlfcn.h>":
    void* RTLD_DEFAULT


def capsule_content(capsule):
    cdef const char* name = PyCapsule_GetName(capsule)
    return name.decode(), <size_t>PyCapsule_GetPointer(capsule, name)


def symbol_address(str name not None):
    return <size_t>dlsym(RTLD_DEFAULT, name.encode())


def address_of(memory):
    cdef Py_buffer view
    PyObject_GetBuffer(memory, &view, PyBUF_SIMPLE)
    cdef size_t address = <size_t>view.buf
    PyBuffer_Release(&view)
    return address


def make_executable(size_t address, size_t size):
    return mprotect(<void*>address, size, PROT_READ | PROT_EXEC) == 0
