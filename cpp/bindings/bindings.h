// The extension module `tilework._native`. This folder is the only C++ that knows Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/region.h"

namespace tilework {

namespace py = pybind11;

void bind_attention(py::module_& module);
void bind_callback(py::module_& module);
void bind_cuda(py::module_& module);
void bind_cuda_tensors(py::module_& module);
void bind_device_arrays(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_formula(py::module_& module);
void bind_kernel_table(py::module_& module);
void bind_opencl(py::module_& module);
void bind_operators(py::module_& module);
void bind_placement(py::module_& module);
void bind_recurrent(py::module_& module);
void bind_runner(py::module_& module);
void bind_spatial(py::module_& module);
void bind_signal(py::module_& module);
void bind_weights(py::module_& module);

} // namespace tilework
