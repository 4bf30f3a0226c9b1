#include "opencl/commands.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "core/check.h"

namespace tilework::opencl {

Launch::Launch(StreamPtr stream, KernelCall call, const std::vector<Argument>& arguments)
    : stream_(std::move(stream)) {
  require(call.items.size() == call.group.size(), "a work-group has the axes of its launch");
  require(std::ranges::count(call.group, 0) == 0, "a work-group is not empty");
  call.arguments.resize(arguments.size());
  for (Size index = 0; index < arguments.size(); ++index) {
    if (const auto* bytes = std::get_if<std::string>(&arguments[index])) {
      call.arguments[index] = *bytes;
    } else if (const auto* patched = std::get_if<Patched>(&arguments[index])) {
      const auto& [value, at, host] = *patched;
      require(at <= value.size() &&
                  std::cmp_less_equal(host.end_bytes - host.offset_bytes, value.size() - at),
              "a patch lies within its argument");
      footprint_.reads(host);
      call.arguments[index] = value;
      patched_.emplace_back(index, *patched);
    } else {
      const SlotPtr& slot = call.slots.emplace_back(std::get<SlotPtr>(arguments[index]));
      require(slot != nullptr, "an argument is a slot or bytes");
      bindings_.push_back({index, slot, 0});
    }
  }
  kernel_ = stream_->kernel(std::move(call));
}

Kernel& Launch::kernel_for(const Memory& memory) const {
  for (Binding& binding : bindings_) {
    if (binding.version != binding.slot->version()) {
      void* const buffer = binding.slot->buffer();
      kernel_->set(binding.index, std::as_bytes(std::span(&buffer, 1)));
      binding.version = binding.slot->version();
    }
  }
  for (auto& [index, patched] : patched_) {
    auto& [value, at, host] = patched;
    const Size bytes = host.end_bytes - host.offset_bytes;
    if (std::memcmp(&value[at], memory[host], bytes) != 0) {
      std::memcpy(&value[at], memory[host], bytes);
      kernel_->set(index, std::as_bytes(std::span(value)));
    }
  }
  return *kernel_;
}

Kernel& Launch::kernel_with(std::span<const std::byte> host) const {
  for (const Footprint::Access& access : footprint_.accesses) {
    require(access.slot == 0 && access.end_bytes <= std::ssize(host),
            "a view lies within its slot");
  }
  auto* const slot = const_cast<std::byte*>(host.data());
  return kernel_for({&slot, nullptr, nullptr, 0});
}

Transfer::Transfer(std::shared_ptr<Staging> staging, std::shared_ptr<IndexFaults> faults, View host,
                   SlotPtr slot, Size offset_bytes, std::optional<Staging::Upload> upload)
    : staging_(std::move(staging)), faults_(std::move(faults)), host_(std::move(host)),
      slot_(std::move(slot)), offset_bytes_(offset_bytes), upload_(upload) {
  require(host_.end_bytes - host_.offset_bytes == host_.elements * size_of(host_.type),
          "a transferred tensor is dense");
  require(!upload || !upload->narrows || host_.type == DType::float32, "only floats are narrowed");
  footprint_.takes_any_type = true;
  upload ? footprint_.reads(host_) : footprint_.writes(host_);
}

void Transfer::run(const Memory& memory) const {
  const std::span host(memory[host_], host_.end_bytes - host_.offset_bytes);
  if (upload_) {
    staging_->upload(host, *slot_, offset_bytes_, *upload_);
  } else {
    const Owned fetched = faults_->fetch();
    staging_->download(*slot_, offset_bytes_, host);
    faults_->check(fetched);
  }
}

double Transfer::time(const Memory& memory) const {
  const auto start = std::chrono::steady_clock::now();
  run(memory);
  staging_->await_all();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

AddressedTransfer::AddressedTransfer(StreamPtr stream, const View& tensor, SlotPtr slot,
                                     Size offset_bytes, bool to_device)
    : stream_(std::move(stream)), address_(tensor.slot, 0, DType::uint64, {}, {}),
      skipped_bytes_(tensor.offset_bytes), bytes_(tensor.end_bytes - tensor.offset_bytes),
      slot_(std::move(slot)), offset_bytes_(offset_bytes), to_device_(to_device) {
  require(std::cmp_equal(bytes_, tensor.elements * size_of(tensor.type)),
          "a transferred tensor is dense");
  footprint_.reads(address_, true);
}

void AddressedTransfer::run(const Memory& memory) const {
  std::byte* first = nullptr;
  std::memcpy(static_cast<void*>(&first), memory[address_], sizeof first);
  const std::span tensor(first + skipped_bytes_, bytes_);
  to_device_ ? stream_->write(tensor, *slot_, offset_bytes_)
             : stream_->read(*slot_, offset_bytes_, tensor);
}

} // namespace tilework::opencl
