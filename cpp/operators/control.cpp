#include "operators/control.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/check.h"

namespace tilework {
namespace {

using Ports = std::vector<Plan::Port>;

Ports ports_of(std::span<const View> views) {
  Ports ports;
  for (const View& view : views) {
    ports.push_back({view.type, view.shape});
  }
  return ports;
}

bool is_true(const std::byte* flag) { return *flag != std::byte{0}; }

class Control : public Operator {
public:
  Control(std::vector<BodyPtr> bodies, std::vector<View> inputs, std::vector<View> outputs)
      : bodies_(std::move(bodies)), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
    require(!inputs_.empty() && inputs_[0].type == DType::boolean && inputs_[0].elements == 1,
            "the first input is one condition");
    for (const View& view : inputs_) {
      require(view.is_standard(), "a body's inputs are dense");
      footprint_.reads(view, true);
    }
    for (const View& view : outputs_) {
      require(view.is_standard(), "a body's outputs are dense");
      if (view.elements != 0) {
        footprint_.writes(view, true);
      }
    }
    Index arena_bytes = 0;
    for (const BodyPtr& body : bodies_) {
      require(body != nullptr, "bodies are plans");
      arena_bytes = greater(arena_bytes, body->arena_bytes());
    }
    footprint_.workspace.add(arena_bytes);
  }

  Index size() const final {
    Index total = 1;
    for (const BodyPtr& body : bodies_) {
      total += body->size();
    }
    return total;
  }

protected:
  void require_ports(const Ports& inputs, const Ports& outputs) const {
    for (const BodyPtr& body : bodies_) {
      require(body->port_count() == 0 || (body->inputs() == inputs && body->outputs() == outputs),
              "a body's ports are those of its operator");
    }
  }

  // Of the inputs, and then of the outputs.
  std::vector<std::byte*> addresses(const Memory& memory) const {
    std::vector<std::byte*> all;
    all.reserve(inputs_.size() + outputs_.size());
    for (const auto* views : {&inputs_, &outputs_}) {
      for (const View& view : *views) {
        all.push_back(memory[view]);
      }
    }
    return all;
  }

  void run_body(Index which, const Memory& memory, std::span<std::byte* const> ports) const {
    const Plan& body = *bodies_[which];
    RunScope* const run = RunScope::current();
    body.run(memory.workspace, ports.first(body.port_count()), nullptr, [run] { run->check(); });
  }

  std::vector<BodyPtr> bodies_;
  std::vector<View> inputs_;
  std::vector<View> outputs_;
};

class If final : public Control {
public:
  If(std::vector<BodyPtr> branches, std::vector<View> inputs, std::vector<View> outputs)
      : Control(std::move(branches), std::move(inputs), std::move(outputs)) {
    require_ports(ports_of(std::span(inputs_).subspan(1)), ports_of(outputs_));
  }

  void run(const Memory& memory) const override {
    const std::vector<std::byte*> ports = addresses(memory);
    run_body(is_true(ports[0]) ? 0 : 1, memory, std::span(ports).subspan(1));
  }
};

class Loop final : public Control {
public:
  Loop(BodyPtr body, Index carried, std::vector<View> inputs, std::vector<View> outputs)
      : Control({std::move(body)}, std::move(inputs), std::move(outputs)), carried_(carried) {
    require(carried > 0 && carried <= lesser(std::ssize(inputs_), std::ssize(outputs_)),
            "the carried values are inputs and outputs");
    const Ports taken = ports_of(inputs_);
    Ports made = ports_of(outputs_);
    for (Index i = 0; i < std::ssize(made); ++i) {
      if (i < carried) {
        require(made[i] == taken[i], "a carried value keeps its type and shape");
        spares_at_.push_back(footprint_.workspace.add(made[i].bytes()));
      } else {
        require(!made[i].shape.empty(), "the other outputs have rows");
        most_trips_ = lesser(most_trips_, made[i].shape.front());
        made[i].shape.erase(made[i].shape.begin());
      }
      bytes_.push_back(made[i].bytes());
    }
    require_ports(taken, made);
  }

  // A carried value is written to its output and to a spare in turn, so no trip copies it.
  void run(const Memory& memory) const override {
    std::vector<std::byte*> ports = addresses(memory);
    std::byte** const from = ports.data();
    std::byte** const to = from + inputs_.size();
    for (Index trip = 0; trip < most_trips_ && is_true(from[0]); ++trip) {
      run_body(0, memory, ports);
      for (Index i = 0; i < carried_; ++i) {
        from[i] = to[i];
        to[i] = trip % 2 == 0 ? memory.workspace + spares_at_[i] : memory[outputs_[i]];
      }
      for (Index i = carried_; i < std::ssize(outputs_); ++i) {
        to[i] += bytes_[i];
      }
    }
    for (Index i = 0; i < carried_; ++i) {
      if (from[i] != memory[outputs_[i]] && bytes_[i] != 0) {
        std::memcpy(memory[outputs_[i]], from[i], bytes_[i]);
      }
    }
  }

private:
  Index carried_;
  Index most_trips_ = std::numeric_limits<Index>::max();
  Dims spares_at_;
  Dims bytes_; // What one trip writes of each output.
};

} // namespace

OperatorPtr make_if(BodyPtr then_body, BodyPtr else_body, std::vector<View> inputs,
                    std::vector<View> outputs) {
  return std::make_shared<If>(std::vector{std::move(then_body), std::move(else_body)},
                              std::move(inputs), std::move(outputs));
}

OperatorPtr make_loop(BodyPtr body, Index carried, std::vector<View> inputs,
                      std::vector<View> outputs) {
  return std::make_shared<Loop>(std::move(body), carried, std::move(inputs), std::move(outputs));
}

} // namespace tilework
