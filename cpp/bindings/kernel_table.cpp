#include <chrono>
#include <numeric>

#include <pybind11/native_enum.h>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "kernels/winograd_contract.h"
#include "runtime/cpu_features.h"
#include "runtime/operator.h"
#include "runtime/topology.h"

namespace tilework {
namespace {

// The table is static, so Python only ever borrows its rows.
constexpr auto kBorrowed = py::return_value_policy::reference;

double peak_gflops(const GemmKernel& kernel, const Cpu& cpu) {
  require(kernel.saturate != nullptr, "the kernel has a peak");
  constexpr Index kRounds = 1'000'000;
  const WithoutGil unlocked;
  const ModeScope mode({.hooks = kernel.hooks});
  const double operations = kernel.saturate(1) * kRounds * cpu.threads;
  const auto start = std::chrono::steady_clock::now();
  run_in_parallel(cpu.threads, cpu.threads, [&](Tasks& tasks) {
    while (tasks.claim()) {
      kernel.saturate(kRounds);
    }
  });
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  return operations / elapsed.count();
}

// Kernels that this CPU cannot run stay out of Python's reach.
std::vector<const GemmKernel*> runnable(const Isa& isa, const GemmKernel* rows, int count) {
  std::vector<const GemmKernel*> kernels(isa.supported ? count : 0);
  std::iota(kernels.begin(), kernels.end(), rows);
  return kernels;
}

std::vector<const GemmKernel*> gemm_kernels(const Isa& isa) {
  return runnable(isa, isa.gemm->rows, isa.gemm->count);
}

std::vector<const GemmKernel*> block_kernels(const Isa& isa) {
  return runnable(isa, isa.gemm->block_rows, isa.gemm->block_count);
}

std::vector<const WinogradKernel*> winograd_kernels(const Cpu& cpu) {
  std::vector<const WinogradKernel*> kernels(kWinogradKernels);
  std::iota(kernels.begin(), kernels.end(), cpu.kernels->winograd);
  return kernels;
}

} // namespace

void bind_kernel_table(py::module_& module) {
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("SLOW_BFLOAT16") = cpu_features().slow_bfloat16;

  py::native_enum<DType>(module, "DType", "enum.Enum")
      .value("float32", DType::float32)
      .value("float16", DType::float16)
      .value("bfloat16", DType::bfloat16)
      .value("float64", DType::float64)
      .value("bool", DType::boolean)
      .value("int8", DType::int8)
      .value("int16", DType::int16)
      .value("int32", DType::int32)
      .value("int64", DType::int64)
      .value("uint8", DType::uint8)
      .value("uint16", DType::uint16)
      .value("uint32", DType::uint32)
      .value("uint64", DType::uint64)
      .finalize();

  py::native_enum<BlockOffset>(module, "BlockOffset", "enum.Enum")
      .value("none", BlockOffset::none)
      .value("zero_point", BlockOffset::zero_point)
      .value("minimum", BlockOffset::minimum)
      .finalize();

  py::class_<BlockScheme>(module, "BlockScheme")
      .def_readonly("bits", &BlockScheme::bits)
      .def_readonly("block", &BlockScheme::block)
      .def_readonly("scale_type", &BlockScheme::scale_type)
      .def_readonly("offset", &BlockScheme::offset)
      .def_readonly("super_block", &BlockScheme::super_block);

  py::class_<WeightFormat>(module, "WeightFormat")
      .def_property_readonly("scheme",
                             [](const WeightFormat& format) {
                               return format.scheme.bits != 0 ? &format.scheme : nullptr;
                             })
      .def_readonly("type", &WeightFormat::type)
      .def_readonly("nr", &WeightFormat::nr)
      .def_readonly("kr", &WeightFormat::kr)
      .def_readonly("lanes", &WeightFormat::lanes);

  py::class_<GemmKernel>(module, "GemmKernel")
      .def_readonly("name", &GemmKernel::name)
      .def_readonly("mr", &GemmKernel::mr)
      .def_readonly("operations_per_cycle", &GemmKernel::operations_per_cycle)
      .def_readonly("depth_step", &GemmKernel::depth_step)
      .def_readonly("a_type", &GemmKernel::a_type)
      .def_readonly("format", &GemmKernel::b, kBorrowed)
      .def_property_readonly("rounds_a",
                             [](const GemmKernel& kernel) { return kernel.widening.rounds_a; })
      .def("peak_gflops", &peak_gflops, py::arg("cpu"));

  py::class_<ByteConvolutions>(module, "ByteConvolutions")
      .def_readonly("a_type", &ByteConvolutions::a_type)
      .def_readonly("direct_format", &ByteConvolutions::direct_format, kBorrowed)
      .def_readonly("depthwise_format", &ByteConvolutions::depthwise_format, kBorrowed);

  py::class_<WinogradKernel>(module, "WinogradKernel")
      .def_readonly("outputs", &WinogradKernel::outputs)
      .def_readonly("taps", &WinogradKernel::taps)
      .def_readonly("fewest_channels", &WinogradKernel::fewest_channels);

  py::class_<Isa>(module, "Isa")
      .def_readonly("name", &Isa::name)
      .def_readonly("supported", &Isa::supported)
      .def_property_readonly("gemm_kernels", &gemm_kernels, kBorrowed)
      .def_property_readonly("block_kernels", &block_kernels, kBorrowed);

  module.def(
      "kernel_table",
      [] {
        std::vector<const Isa*> rows;
        for (const Isa& isa : kernel_table()) {
          rows.push_back(&isa);
        }
        return rows;
      },
      kBorrowed);

  py::class_<Processor>(module, "Processor")
      .def_readonly("id", &Processor::id)
      .def_readonly("core", &Processor::core)
      .def_readonly("is_efficient", &Processor::is_efficient);
  module.def("processors", [] { return topology().processors; });

  py::class_<Cpu>(module, "Cpu")
      .def(py::init<const Isa&, int>(), py::arg("isa"), py::arg("threads"))
      .def_readonly("l2_bytes", &Cpu::l2_bytes)
      .def_readonly("on_bytes", &Cpu::on_bytes, kBorrowed)
      .def_property_readonly("direct_pixels",
                             [](const Cpu& cpu) { return cpu.kernels->direct_pixels; })
      .def_property_readonly("winograd_kernels", &winograd_kernels, kBorrowed)
      .def_property_readonly(
          "integer_winograd", [](const Cpu& cpu) { return cpu.kernels->integer_winograd; },
          kBorrowed)
      .def(
          "direct_format",
          [](const Cpu& cpu, DType type) {
            const VectorKernels& kernels = *cpu.kernels;
            if (type == DType::bfloat16) {
              return kernels.direct_in_pairs != nullptr ? &kernels.direct_bfloat16 : nullptr;
            }
            return type == DType::float16 ? &kernels.direct_float16 : &kernels.direct_float32;
          },
          py::arg("type"), kBorrowed);
}

} // namespace tilework
