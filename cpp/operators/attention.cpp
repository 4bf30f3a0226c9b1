// softmax(scale * Q K^T + mask) V, on the GEMM engine.
//
// K and V are packed into pages: after the past in a cache, or else in the workspace. A block of
// the queries that share them goes through both products a page at a time, so only those scores
// ever exist, in the thread's cache. A task is a block, or one page for one block if there are few
// blocks or few rows.
#include "operators/attention.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/check.h"
#include "operators/kv_pages.h"

namespace tilework {
namespace {

// The offset of element `number`, counted in row-major order through the first `axes`.
Index offset_of(const Dims& shape, const Dims& strides, int axes, Index number) {
  Index offset = 0;
  for (int axis = axes - 1; axis >= 0; --axis) {
    offset += number % shape[axis] * strides[axis];
    number /= shape[axis];
  }
  return offset;
}

Index count_of(const View& view, int axes) {
  return std::accumulate(view.shape.begin(), view.shape.begin() + axes, Index{1},
                         std::multiplies{});
}

Range keys_of(Index page) { return {page * kPageKeys, (page + 1) * kPageKeys}; }

Range overlap(Range a, Range b) {
  const Index begin = greater(a.begin, b.begin);
  return {begin, greater(lesser(a.end, b.end), begin)};
}

bool is_low(float peak) { return peak <= kHidingMask / 2; }

// Blocks do not depend on the threads, since they decide which hidden keys are skipped.
Index choose_block_rows(const GemmKernel& kernel, Index rows) {
  constexpr Index kMostTiles = 11; // An image's window of 8 x 8 is then one block.
  const Index blocks = ceil_div(rows, kMostTiles * kernel.usual_rows());
  return lesser(round_up(ceil_div(rows, blocks), kernel.mr), rows);
}

class Attention final : public ProductOperator {
public:
  Attention(const Cpu& cpu, const GemmKernel& kernel, const AttentionRules& rules,
            const AttentionTensors& tensors, const std::optional<KvCache>& cache);

  void run(const Memory& memory) const override;

private:
  class Block;

  void declare_tensors();
  void lay_out_memory();

  Index given_past(const Memory& memory, Index kv_head) const;
  Index past(const Memory& memory, Index kv_head) const;
  Range checked_pasts(const Memory& memory) const;
  Range visible(Index past, Index query) const;
  KvPage page(const Memory& memory, Index kv_head, Index number) const;
  bool& is_finite(const Memory& memory, Index kv_head, Index page) const;
  void append(const Memory& memory, Index kv_head, Index page) const;
  void attend_by_pages(const Memory& memory, int threads, Range pages) const;

  Index partial_floats() const { return 2 * padded_rows_ + block_rows_ * value_stride_; }
  Partial partial(std::byte* memory, Index number = 0) const {
    float* first = reinterpret_cast<float*>(memory) + number * partial_floats();
    return {first, first + padded_rows_, first + 2 * padded_rows_, value_stride_};
  }

  const GemmKernel* kernel_;
  AttentionRules rules_;
  AttentionTensors t_;
  std::optional<KvCache> cache_;
  int head_axes_;
  Dims kv_head_strides_;
  KvPages pages_;
  Index longest_; // What the pages and the masks have room for.

  Index heads_;
  Index group_;
  Index rows_; // Of a head: for each query, a row for each member of the group.
  Index block_rows_;
  Index head_blocks_;
  Index blocks_;
  bool blocks_append_; // If a page has one reader, that writes it too, while it is in cache.
  bool splits_blocks_; // Into a task for each page.
  bool skips_masked_;
  bool notes_finite_; // Of each page, since only finite ones may be skipped.

  Index key_depth_;
  Index padded_rows_;
  Index query_stride_;
  Index score_stride_;
  Index value_stride_;
  struct {
    Index pages, finite, partials;
  } workspace_{};
  struct {
    Index queries, q, q_table, q_packed, scores, weights, weight_table, weights_packed, sums, page,
        merged;
  } scratch_{};
};

// A block of rows, in one thread's scratch.
class Attention::Block {
public:
  // A causal head's last rows take longest, so they come first.
  Block(const Attention& op, const Memory& memory, const Tasks& tasks, Index number)
      : op_(op), kernels_(*op.cpu_.kernels), memory_(memory), scratch_(memory.scratch(tasks)),
        head_(number / op.head_blocks_),
        kv_head_(offset_of(op.t_.to.shape, op.kv_head_strides_, op.head_axes_, head_)),
        past_(op.past(memory, kv_head_)), length_(past_ + op.t_.k.extent(-2)),
        first_row_((op.head_blocks_ - 1 - number % op.head_blocks_) * op.block_rows_),
        rows_(lesser(op.block_rows_, op.rows_ - first_row_)),
        queries_(reinterpret_cast<Query*>(scratch_ + op.scratch_.queries)),
        scoring_(op.cpu_, *op.kernel_, 1, op.key_depth_, rows_),
        merged_(op.partial(scratch_ + op.scratch_.merged)) {
    prefetch(op.t_.q);
    prefetch(op.t_.to);
    describe_queries();
    load_queries();
  }

  void attend(Range pages) const {
    clear(merged_);
    for (Index page = pages.begin; page < pages.end; ++page) {
      append(page);
      add_page(page, needed_keys(page));
    }
    finish(pages);
  }

  void attend(Index page, const Partial& to) const {
    append(page);
    const Range keys = needed_keys(page);
    keys.size() > 0 ? multiply(page, keys, to) : clear(to);
  }

  // From the partials of those pages, where each page has one for every block.
  void merge(Range pages, std::byte* partials, Index number) const {
    clear(merged_);
    for (Index i = 0; i < pages.size(); ++i) {
      const Partial partial = op_.partial(partials, i * op_.blocks_ + number);
      kernels_.attention->merge(partial, merged_, rows_, features());
    }
    finish(pages);
  }

private:
  Index features() const { return op_.pages_.value_features; }

  void append(Index page) const {
    if (op_.blocks_append_) {
      op_.append(memory_, kv_head_, page);
    }
  }

  // Calls visit(first row, count, their place in the view) for each member of the group.
  template <class Visit> void for_members(const View& view, Visit visit) const {
    const Index group = op_.group_;
    const Index head = offset_of(view.shape, view.strides, op_.head_axes_, head_);
    for (Index r = 0; r < lesser(group, rows_); ++r) {
      const Index row = first_row_ + r;
      visit(r, ceil_div(rows_ - r, group),
            head + row % group * view.stride(-3) + row / group * view.stride(-2));
    }
  }

  // The rows lie too far apart for the hardware.
  void prefetch(const View& view) const {
    for_members(view, [&](Index, Index count, Index at) {
      const Source rows = memory_.source(view, at, view.stride(-2));
      for (Index i = 0; i < count && view.dense_rows(); ++i) {
        prefetch_bytes(offset(rows, i, 0).data, view.extent(-1) * size_of(view.type));
      }
    });
  }

  void describe_queries() {
    for (Index r = 0; r < rows_; ++r) {
      queries_[r] = {op_.visible(past_, (first_row_ + r) / op_.group_), {}, {}, {}};
    }
    const auto describe = [&](Source Query::* term, const View& view, DType type) {
      for_members(view, [&](Index first, Index count, Index at) {
        Source matrix = memory_.source(view, at, view.stride(-2), view.stride(-1));
        matrix.type = type;
        for (Index i = 0; i < count; ++i) {
          queries_[first + i * op_.group_].*term = offset(matrix, i, 0);
        }
      });
    };
    if (const auto& mask = op_.t_.mask) {
      describe(&Query::mask, *mask, mask->type);
    }
    if (const auto& fill = op_.t_.fill) {
      describe(&Query::where, fill->where, DType::uint8);
      describe(&Query::with, fill->with, fill->with.type);
    }
  }

  void load_queries() {
    const View& q = op_.t_.q;
    const Destination a{scratch_ + op_.scratch_.q, op_.kernel_->a_type, op_.query_stride_};
    if (q.extent(-1) < op_.key_depth_) {
      std::memset(a.data, 0, rows_ * a.row_stride * size_of(a.type));
    }
    for_members(q, [&](Index first, Index count, Index at) {
      Destination member = offset(a, first, 0);
      member.row_stride *= op_.group_;
      if (q.elements != 0) {
        kernels_.copy(memory_.source(q, at, q.stride(-2), q.stride(-1)), member, count,
                      q.extent(-1));
      }
    });
    q_ = prepare(scoring_, a, op_.scratch_.q_table, op_.scratch_.q_packed);
  }

  RowTable prepare(const PanelSweep& sweep, const Destination& a, Index table_at,
                   Index packed_at) const {
    auto* table = reinterpret_cast<const void**>(scratch_ + table_at);
    for (Index r = 0; r < rows_; ++r) {
      table[r] = offset(a, r, 0).data;
    }
    return sweep.prepare(table, rows_, rows_, scratch_ + packed_at);
  }

  Range valid_keys(Index page) const { return overlap(keys_of(page), {0, length_}); }

  // By the definition, a hidden key or value that is not finite still spoils a result.
  Range needed_keys(Index page) const {
    if (op_.notes_finite_ && !op_.is_finite(memory_, kv_head_, page)) {
      return valid_keys(page);
    }
    const Range keys =
        overlap(keys_of(page), {queries_[0].visible.begin, queries_[rows_ - 1].visible.end});
    return op_.skips_masked_ ? kernels_.attention->unmasked(queries_, rows_, keys) : keys;
  }

  void clear(const Partial& partial) const {
    std::fill_n(partial.peaks, op_.padded_rows_, -INFINITY);
    std::fill_n(partial.totals, op_.padded_rows_, 0.0F);
    std::fill_n(partial.values, rows_ * partial.stride, 0.0F);
  }

  void add_page(Index page, Range keys) const {
    if (keys.size() > 0) {
      const Partial partial = op_.partial(scratch_ + op_.scratch_.page);
      multiply(page, keys, partial);
      kernels_.attention->merge(partial, merged_, rows_, features());
    }
  }

  void multiply(Index number, Range keys, const Partial& to) const {
    const GemmKernel& kernel = *op_.kernel_;
    const KvPage page = op_.page(memory_, kv_head_, number);
    const Index first_key = keys_of(number).begin;
    const Range cols{keys.begin - first_key, keys.end - first_key};
    auto* scores = reinterpret_cast<float*>(scratch_ + op_.scratch_.scores);
    std::byte* sums = scratch_ + op_.scratch_.sums;

    Epilogue epilogue;
    epilogue.alpha = op_.rules_.scale;
    epilogue.out = {scores, DType::float32, op_.score_stride_};
    page.keys.multiply(scoring_, q_, rows_, 0, cols, page.values.data(), epilogue, sums);

    const Destination weights{scratch_ + op_.scratch_.weights, kernel.a_type, op_.score_stride_};
    kernels_.attention->weigh({queries_, rows_, first_key, cols, scores, op_.score_stride_},
                              weights, to);

    const Index first = cols.begin / kernel.b.kr * kernel.b.kr;
    const PanelSweep mixing(op_.cpu_, kernel, 1, round_up(cols.end, kernel.b.kr) - first, rows_);
    const RowTable a = prepare(mixing, offset(weights, 0, first), op_.scratch_.weight_table,
                               op_.scratch_.weights_packed);
    epilogue.alpha = 1;
    epilogue.out = {to.values, DType::float32, to.stride};
    const std::byte* next =
        page.keys.data() + (op_.splits_blocks_ ? 1 : op_.pages_.heads) * op_.pages_.page_bytes;
    page.values.multiply(mixing, a, rows_, first, {0, features()}, next, epilogue, sums);
  }

  // Skipped keys do count for a row whose best score is as low as theirs.
  bool skipped_too_much(Range pages) const {
    if (op_.skips_masked_ && std::any_of(merged_.peaks, merged_.peaks + rows_, is_low)) {
      for (Index page = pages.begin; page < pages.end; ++page) {
        if (needed_keys(page).size() < valid_keys(page).size()) {
          return true;
        }
      }
    }
    return false;
  }

  // Their weights become zeros, which still have to meet the values: those may be NaN too.
  bool hides_nan_rows() const {
    bool found = false;
    for (Index r = 0; r < rows_ && op_.rules_.guard == AttentionGuard::nan; ++r) {
      if (std::isnan(merged_.totals[r])) {
        queries_[r].visible = {0, 0};
        found = true;
      }
    }
    return found;
  }

  // They then see every key, with a score of 0.
  bool evens_hidden_rows() const {
    static constexpr std::uint8_t kEverywhere = 1;
    static constexpr float kZero = 0;
    bool found = false;
    for (Index r = 0; r < rows_ && op_.rules_.even_if_hidden && op_.t_.mask; ++r) {
      if (is_low(merged_.peaks[r]) && !std::isnan(merged_.totals[r])) {
        queries_[r] = {
            {0, length_}, {}, {&kEverywhere, DType::uint8, 0, 0}, {&kZero, DType::float32, 0, 0}};
        found = true;
      }
    }
    return found;
  }

  void finish(Range pages) const {
    const bool evened = evens_hidden_rows();
    if (hides_nan_rows() || evened || skipped_too_much(pages)) {
      clear(merged_);
      for (Index page = 0; page < pages.end; ++page) {
        add_page(page, valid_keys(page));
      }
    }
    for (Index r = 0; r < rows_ && op_.rules_.guard == AttentionGuard::none; ++r) {
      if (merged_.totals[r] == 0 && queries_[r].visible.size() > 0) {
        std::fill_n(merged_.values + r * merged_.stride, features(), NAN);
      }
    }
    const View& to = op_.t_.to;
    for_members(to, [&](Index first, Index count, Index at) {
      kernels_.copy(
          {merged_.values + first * merged_.stride, DType::float32, op_.group_ * merged_.stride},
          memory_.destination(to, at, to.stride(-2)), count, features());
    });
  }

  const Attention& op_;
  const VectorKernels& kernels_;
  const Memory& memory_;
  std::byte* scratch_;
  Index head_;
  Index kv_head_;
  Index past_;
  Index length_;
  Index first_row_;
  Index rows_;
  Query* queries_;
  PanelSweep scoring_;
  RowTable q_{};
  Partial merged_;
};

Attention::Attention(const Cpu& cpu, const GemmKernel& kernel, const AttentionRules& rules,
                     const AttentionTensors& tensors, const std::optional<KvCache>& cache)
    : ProductOperator(cpu, kernel.hooks), kernel_(&kernel), rules_(rules), t_(tensors),
      cache_(cache), head_axes_(t_.to.rank() - 3), kv_head_strides_(head_axes_),
      pages_(cache ? KvPages::of_cache(kernel, cache->bytes.shape, t_.k.extent(-1), t_.v.extent(-1))
                   : KvPages::tight(kernel, count_of(t_.k, head_axes_), t_.k.extent(-2),
                                    t_.k.extent(-1), t_.v.extent(-1))),
      longest_(pages_.capacity), heads_(count_of(t_.to, head_axes_)), group_(t_.to.extent(-3)),
      rows_(group_ * t_.to.extent(-2)), block_rows_(choose_block_rows(kernel, rows_)),
      head_blocks_(ceil_div(rows_, block_rows_)), blocks_(heads_ * head_blocks_),
      blocks_append_(blocks_ == pages_.heads),
      splits_blocks_(pages_.pages() > 1 &&
                     (rows_ <= kernel.mr || blocks_ < Index{4} * (cpu.threads - 1))),
      // Of so few keys, skipping some would save less than looking for them costs.
      skips_masked_(t_.mask && t_.mask->stride(-1) == 1 && !t_.fill &&
                    (cache || longest_ > kScoreGroup)),
      notes_finite_(!cache && (skips_masked_ || rules.causal_offset)),
      key_depth_(round_up(pages_.key_features, kernel.b.kr)),
      padded_rows_(round_up(block_rows_, kCacheLine / sizeof(float))),
      query_stride_(staggered(key_depth_, kernel.a_type)),
      score_stride_(
          staggered(round_up(lesser(longest_, kPageKeys), kScoreGroup) + 16, DType::float32)),
      value_stride_(round_up(pages_.value_features, kCacheLine / sizeof(float))) {
  Index kv_heads = 1;
  for (int axis = head_axes_ - 1; axis >= 0; kv_heads *= t_.k.extent(axis--)) {
    require(t_.k.extent(axis) == 1 || t_.k.extent(axis) == t_.to.extent(axis), "heads broadcast");
    kv_head_strides_[axis] = t_.k.extent(axis) == 1 ? 0 : kv_heads;
  }
  require(kv_heads == pages_.heads, "the cache has the heads of the keys");
  declare_tensors();
  lay_out_memory();
}

void Attention::declare_tensors() {
  const auto term = [&](const View& view, bool is_test = false) {
    require(view.rank() == t_.to.rank() &&
                std::equal(view.shape.begin(), view.shape.end() - 1, t_.to.shape.begin()) &&
                (view.stride(-1) == 0 || view.stride(-1) == 1) &&
                (!is_test || view.type == DType::boolean),
            "a mask has a dense or repeated row for each query");
    footprint_.reads(view, is_test);
    longest_ = view.extent(-1) == 1 ? longest_ : lesser(longest_, view.extent(-1));
  };
  if (t_.mask) {
    term(*t_.mask);
  }
  if (t_.fill) {
    term(t_.fill->where, true);
    term(t_.fill->with);
  }
  footprint_.reads(t_.q);
  footprint_.reads(t_.k);
  footprint_.reads(t_.v);
  footprint_.writes(t_.to);
  if (cache_) {
    footprint_.reads(cache_->past, true);
    footprint_.reads(cache_->bytes, true);
    footprint_.accesses.back().writes = true;
  }
  require(cache_ || longest_ == pages_.capacity, "a mask has a column for each key");
}

void Attention::lay_out_memory() {
  const Index partial_bytes = checked_product(partial_floats(), sizeof(float));
  Regions& shared = footprint_.workspace;
  workspace_.pages = shared.add(cache_ ? 0 : pages_.bytes());
  workspace_.finite = shared.add(notes_finite_ ? pages_.heads * pages_.pages() : 0);
  workspace_.partials =
      shared.add(splits_blocks_ ? checked_product(blocks_, pages_.pages(), partial_bytes) : 0);

  const PanelSweep scoring(cpu_, *kernel_, 1, key_depth_, block_rows_);
  const PanelSweep mixing(cpu_, *kernel_, 1, kPageKeys, block_rows_);
  const Index element = size_of(kernel_->a_type);
  Regions& own = footprint_.scratch;
  const auto rows_of = [&](Index bytes) { return own.add(checked_product(block_rows_, bytes)); };
  scratch_.queries = rows_of(sizeof(Query));
  scratch_.q = rows_of(query_stride_ * element);
  scratch_.q_table = rows_of(sizeof(void*));
  scratch_.q_packed = own.add(scoring.packed_rows_bytes());
  scratch_.scores = rows_of(score_stride_ * Index{sizeof(float)});
  scratch_.weights =
      kernel_->a_type == DType::float32 ? scratch_.scores : rows_of(score_stride_ * element);
  scratch_.weight_table = rows_of(sizeof(void*));
  scratch_.weights_packed = own.add(mixing.packed_rows_bytes());
  scratch_.sums = own.add(mixing.sums_bytes());
  scratch_.page = own.add(partial_bytes);
  scratch_.merged = own.add(partial_bytes);
}

Index Attention::given_past(const Memory& memory, Index kv_head) const {
  if (!cache_) {
    return 0;
  }
  const View& view = cache_->past;
  return reinterpret_cast<const std::int64_t*>(
      memory[view])[offset_of(view.shape, view.strides, head_axes_, kv_head)];
}

// Another thread could change the array after it has been checked.
Index Attention::past(const Memory& memory, Index kv_head) const {
  return std::clamp<Index>(given_past(memory, kv_head), 0, longest_ - t_.k.extent(-2));
}

// From the shortest to the longest.
Range Attention::checked_pasts(const Memory& memory) const {
  if (!cache_) {
    return {0, 0};
  }
  const Index added = t_.k.extent(-2);
  Range pasts{longest_, 0};
  for (Index kv_head = 0; kv_head < pages_.heads; ++kv_head) {
    const Index past = given_past(memory, kv_head);
    if (past < 0 || past > longest_ - added) {
      throw InputError(cache_->label + ": a past of " + std::to_string(past) + " positions and " +
                       std::to_string(added) + " new ones do not fit " +
                       (longest_ < pages_.capacity ? "a mask of " : "a cache of ") +
                       std::to_string(longest_));
    }
    pasts = {lesser(pasts.begin, past), greater(pasts.end, past)};
  }
  return pasts;
}

Range Attention::visible(Index past, Index query) const {
  const Index length = past + t_.k.extent(-2);
  if (!rules_.causal_offset) {
    return {0, length};
  }
  const Index end = std::clamp<Index>(past + query + *rules_.causal_offset + 1, 0, length);
  return {greater(end - rules_.window.value_or(end), 0), end};
}

KvPage Attention::page(const Memory& memory, Index kv_head, Index number) const {
  std::byte* data = cache_ ? memory[cache_->bytes] : memory.workspace + workspace_.pages;
  return pages_.page(data, kv_head, number);
}

bool& Attention::is_finite(const Memory& memory, Index kv_head, Index page) const {
  return reinterpret_cast<bool*>(memory.workspace +
                                 workspace_.finite)[page * pages_.heads + kv_head];
}

void Attention::append(const Memory& memory, Index kv_head, Index number) const {
  const Index first = past(memory, kv_head);
  const Range page_keys = keys_of(number);
  const Range added{first, first + t_.k.extent(-2)};
  if (added.end <= page_keys.begin || added.begin >= page_keys.end) {
    return;
  }
  const Range keys = overlap(page_keys, added);
  const Range positions{keys.begin - page_keys.begin, keys.end - page_keys.begin};
  const auto start = [&](const View& view) {
    return offset_of(view.shape, view.strides, head_axes_, kv_head) +
           (keys.begin - first) * view.stride(-2);
  };
  const KvPage to = page(memory, kv_head, number);
  const View& k = t_.k;
  const View& v = t_.v;
  if (keys.size() == 1) { // A step's few lines lie far apart, and are best awaited together.
    to.values.prefetch(positions, {0, v.extent(-1)});
    to.keys.prefetch({0, k.extent(-1)}, positions);
    to.keys.prefetch({0, k.extent(-1)}, {0, 1});
  }
  std::uint32_t largest = 0;
  std::uint32_t* noted = notes_finite_ ? &largest : nullptr;
  if (keys.size() > 0) {
    to.keys.write(*cpu_.kernels, memory.source(k, start(k), k.stride(-1), k.stride(-2)),
                  {0, k.extent(-1)}, positions, noted);
  }
  // Even if nothing is new, the product reads up to KR rows, which must not be stale.
  to.values.write(*cpu_.kernels, memory.source(v, start(v), v.stride(-2), v.stride(-1)), positions,
                  {0, v.extent(-1)}, noted);
  if (notes_finite_) {
    is_finite(memory, kv_head, number) = std::isfinite(std::bit_cast<float>(largest));
  }
}

void Attention::run(const Memory& memory) const {
  const Range pasts = checked_pasts(memory);
  const Index added = t_.k.extent(-2);
  const Range pages{lesser(visible(pasts.begin, 0).begin, pasts.begin) / kPageKeys,
                    ceil_div(pasts.end + added, kPageKeys)};
  const auto features = static_cast<double>(pages_.key_features + pages_.value_features);

  if (!blocks_append_) {
    const Range fresh{pasts.begin / kPageKeys, pages.end};
    run_in_parallel(threads_for(cpu_, static_cast<double>(pages_.heads * added) * features),
                    pages_.heads * fresh.size(), [&](Tasks& tasks) {
                      while (const auto task = tasks.claim()) {
                        append(memory, *task / fresh.size(), fresh.begin + *task % fresh.size());
                      }
                    });
  }

  // Fetching a key takes about as long as multiplying it by eight rows.
  constexpr double kProductsPerCycle = 16;
  const auto keys = static_cast<double>(pasts.end + added - pages.begin * kPageKeys);
  const int threads = threads_for(cpu_, static_cast<double>(heads_ * (rows_ + 8)) * keys *
                                            features / kProductsPerCycle);
  if (splits_blocks_ && pages.size() > 1) {
    attend_by_pages(memory, threads, pages);
    return;
  }
  run_in_parallel(threads, blocks_, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      Block(*this, memory, tasks, *task).attend(pages);
    }
  });
}

// Tasks follow the pages through memory.
void Attention::attend_by_pages(const Memory& memory, int threads, Range pages) const {
  std::byte* partials = memory.workspace + workspace_.partials;
  const Index count = blocks_ * pages.size();
  run_in_parallel(threads, count, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      Block(*this, memory, tasks, *task % blocks_)
          .attend(pages.begin + *task / blocks_, partial(partials, *task));
    }
  });
  const auto floats = static_cast<double>(count * partial_floats());
  run_in_parallel(threads_for(cpu_, floats / 4), blocks_, [&](Tasks& tasks) {
    while (const auto task = tasks.claim()) {
      Block(*this, memory, tasks, *task).merge(pages, partials, *task);
    }
  });
}

} // namespace

OperatorPtr make_attention(const Cpu& cpu, const GemmKernel& kernel, const AttentionRules& rules,
                           const AttentionTensors& tensors, const std::optional<KvCache>& cache) {
  const auto& [q, k, v, mask, fill, to] = tensors;
  const auto same_rows = [](const View& a, const View& b) {
    return a.rank() == b.rank() && std::equal(a.shape.begin(), a.shape.end() - 1, b.shape.begin());
  };
  require(to.rank() >= 3 && to.elements != 0 && to.dense_rows() && same_rows(to, q) &&
              k.rank() == to.rank() - 1 && same_rows(k, v) && k.extent(-1) == q.extent(-1) &&
              v.extent(-1) == to.extent(-1),
          "the shapes of attention agree");
  require(kernel.sum_type == DType::float32 && is_vector_float(kernel.a_type) &&
              is_vector_float(kernel.b.type) && 4 % kernel.b.kr == 0,
          "attention multiplies floats");
  require(std::abs(rules.causal_offset.value_or(0)) <= kMaxSize && rules.window.value_or(0) >= 0,
          "the offset and the window are sizes");
  require(!cache || (cache->bytes.type == DType::uint8 && cache->bytes.is_standard() &&
                     cache->past.type == DType::int64 &&
                     cache->past.shape == Dims(k.shape.begin(), k.shape.end() - 2)),
          "a cache is dense bytes, with a length for each head");
  return std::make_shared<Attention>(cpu, kernel, rules, tensors, cache);
}

} // namespace tilework
