// Every operator of the CPU back end. Images are views with the axes (batch, height, width,
// channels) and evenly spaced pixels. Each function checks its shapes and throws if they disagree.
#pragma once

#include <memory>

#include "operators/output.h"
#include "operators/weights.h"
#include "operators/windows.h"

namespace tilework {

using OperatorPtr = std::shared_ptr<Operator>;

// Between views of one shape, with any strides and types.
OperatorPtr make_copy(const Cpu& cpu, const View& from, const View& to);

// Operands are broadcast to the output's shape. The output has no scale or bias.
OperatorPtr make_unary(const Cpu& cpu, const View& x, const Output& output);
OperatorPtr make_binary(const Cpu& cpu, BinaryKind kind, const View& a, const View& b,
                        const Output& output);

// Along the last axis.
OperatorPtr make_softmax(const Cpu& cpu, const View& x, const View& to);

// (outer, terms, inner) to (outer, inner).
OperatorPtr make_reduce(const Cpu& cpu, ReduceKind kind, const View& x, const View& to);

OperatorPtr make_pool(const Cpu& cpu, PoolKind kind, const Window& window, const View& x,
                      const View& to);

// a is (..., M, K). `batches` gives the weights' extent along each of a's axes before M: the same
// as a's, or 1.
OperatorPtr make_matmul(const Cpu& cpu, const GemmKernel& kernel, const View& a,
                        const WeightsPtr& weights, const Dims& batches, const Output& output);

// The weights have a batch for each group, and K runs over filter rows, columns and channels.
OperatorPtr make_gemm_convolution(const Cpu& cpu, const GemmKernel& kernel, const Window& window,
                                  const View& x, const WeightsPtr& weights, const Output& output);

// The weights are one matrix with every group's columns, in a packing of the direct kernel.
OperatorPtr make_direct_convolution(const Cpu& cpu, const Window& window, Index groups,
                                    const View& x, const WeightsPtr& weights, const Output& output);

// The weights have a matrix for each position of the tile, as `Weights` transforms them.
OperatorPtr make_winograd_convolution(const Cpu& cpu, const GemmKernel& kernel,
                                      const WinogradKernel& tile, const Window& window,
                                      const View& x, const WeightsPtr& weights,
                                      const Output& output);

} // namespace tilework
