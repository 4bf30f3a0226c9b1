#include "opencl/commands.h"

#include <chrono>
#include <cstring>
#include <utility>

#include "core/check.h"

namespace tilework::opencl {

Launch::Launch(StreamPtr stream, cl_program program, const std::string& name,
               const std::vector<Argument>& arguments, std::vector<Size> items,
               std::vector<Size> group)
    : stream_(std::move(stream)), action_("launching " + name),
      kernel_(nullptr, stream_->api.clReleaseKernel), items_(std::move(items)),
      group_(std::move(group)) {
  require(items_.size() == group_.size(), "a work-group has the axes of its launch");
  cl_int status = 0;
  kernel_.reset(stream_->api.clCreateKernel(program, name.c_str(), &status));
  check(status, action_);
  for (cl_uint index = 0; index < arguments.size(); ++index) {
    if (const auto* bytes = std::get_if<std::string>(&arguments[index])) {
      check(stream_->api.clSetKernelArg(kernel_.get(), index, bytes->size(), bytes->data()),
            action_);
    } else if (const auto* patched = std::get_if<Patched>(&arguments[index])) {
      const auto& [value, at, host] = *patched;
      require(at <= value.size() &&
                  std::cmp_less_equal(host.end_bytes - host.offset_bytes, value.size() - at),
              "a patch lies within its argument");
      footprint_.reads(host);
      patched_.emplace_back(index, *patched);
    } else {
      bindings_.push_back({index, std::get<SlotPtr>(arguments[index]), 0});
      require(bindings_.back().slot != nullptr, "an argument is a slot or bytes");
    }
  }
}

void Launch::enqueue(const Memory& memory, cl_event* event) const {
  const Api& api = stream_->api;
  for (Binding& binding : bindings_) {
    if (binding.version != binding.slot->version()) {
      cl_mem buffer = binding.slot->buffer();
      const auto* value = static_cast<const void*>(&buffer);
      check(api.clSetKernelArg(kernel_.get(), binding.index, sizeof(cl_mem), value), action_);
      binding.version = binding.slot->version();
    }
  }
  for (auto& [index, patched] : patched_) {
    auto& [value, at, host] = patched;
    std::memcpy(&value[at], memory[host], host.end_bytes - host.offset_bytes);
    check(api.clSetKernelArg(kernel_.get(), index, value.size(), value.data()), action_);
  }
  check(api.clEnqueueNDRangeKernel(stream_->queue.get(), kernel_.get(), items_.size(), nullptr,
                                   items_.data(), group_.data(), 0, nullptr, event),
        action_);
}

double Launch::time(const Memory& memory) const {
  const Api& api = stream_->api;
  cl_event event = nullptr;
  enqueue(memory, &event);
  const Reference<cl_event> held(event, api.clReleaseEvent);
  check(api.clWaitForEvents(1, &event), action_);
  const auto nanoseconds = [&](cl_profiling_info which) {
    cl_ulong stamp = 0;
    check(api.clGetEventProfilingInfo(event, which, sizeof stamp, &stamp, nullptr),
          "reading a kernel's time");
    return stamp;
  };
  return static_cast<double>(nanoseconds(CL_PROFILING_COMMAND_END) -
                             nanoseconds(CL_PROFILING_COMMAND_START)) *
         1e-9;
}

Transfer::Transfer(std::shared_ptr<Staging> staging, View host, SlotPtr slot, Size offset_bytes,
                   bool to_device)
    : staging_(std::move(staging)), host_(std::move(host)), slot_(std::move(slot)),
      offset_bytes_(offset_bytes), to_device_(to_device) {
  require(host_.end_bytes - host_.offset_bytes == host_.elements * size_of(host_.type),
          "a transferred tensor is dense");
  footprint_.takes_any_type = true;
  to_device ? footprint_.reads(host_) : footprint_.writes(host_);
}

void Transfer::run(const Memory& memory) const {
  const std::span host(memory[host_], host_.end_bytes - host_.offset_bytes);
  if (to_device_) {
    staging_->upload(host, slot_->buffer(), offset_bytes_);
  } else {
    staging_->download(slot_->buffer(), offset_bytes_, host);
  }
}

double Transfer::time(const Memory& memory) const {
  const auto start = std::chrono::steady_clock::now();
  run(memory);
  staging_->await_all();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void IndexCheck::run(const Memory& memory) const {
  launch_->run(memory);
  Fault found;
  staging_->download(fault_->buffer(), 0, std::as_writable_bytes(std::span(&found, 1)));
  if (found.extent_plus_one != 0) {
    const Fault none;
    staging_->upload(std::as_bytes(std::span(&none, 1)), fault_->buffer(), 0);
    throw index_error(label_, found.index, found.extent_plus_one - 1);
  }
}

} // namespace tilework::opencl
