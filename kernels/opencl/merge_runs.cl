// One round of a merge sort that keeps only the k best of each line of x.
//
// A line is held as runs of positions in x, each sorted from its best. WAYS neighbouring runs
// become one: a work-item finds its entry's rank by searching the others, and writes it there.
#include "common/loops.cl"
#include "common/typed.cl"

typedef struct {
  int largest, last_wins, nan_is_largest;
} Order;

typedef struct {
  int entries; // Of a line, whose last run may be short.
  Divisor run;
  int merged_run;
  int x_step, step; // Along a line of x, and of all other tensors.
  int is_first;     // Each element of x is then a run.
  int with_values;
} Round;

typedef struct {
  Number value;
  int position;
} Entry;

// NaN lies at one end, so that the order is total.
INLINE bool is_above(Order order, Number a, Number b) {
  return a > b || (order.nan_is_largest ? a != a && b == b : a == a && b != b);
}

INLINE bool is_better(Order order, Entry a, Entry b) {
  return is_above(order, a.value, b.value)   ? order.largest
         : is_above(order, b.value, a.value) ? !order.largest
                                             : (a.position > b.position) == order.last_wins;
}

INLINE Entry entry_at(Round round, const global X_TYPE* x, const global long* runs, int nth) {
  const int position = round.is_first ? nth : runs[nth * round.step];
  return (Entry){JOIN(READ_, X_KIND)(X_TYPE, x + position * round.x_step), position};
}

kernel WORK_GROUP(GROUP, 1) void merge_runs(TENSOR(x), TENSOR(runs), TENSOR(merged), TENSOR(values),
                                            Loops loops, Order order, Round round) {
  if (get_global_id(0) >= loops.items) {
    return;
  }
  const int4 at = offsets_in(loops);
  const int nth = at.s3;
  const global X_TYPE* x = ELEMENTS(X_TYPE, x) + at.s1;
  const global long* runs = ELEMENTS(long, runs) + (round.is_first ? 0 : at.s0 - nth * round.step);
  const Entry own = entry_at(round, x, runs, nth);
  const Division place = divide(nth, round.run);
  const int group = place.quotient / WAYS, run = round.run.value;

  int rank = place.remainder;
  for (int way = 0, start = group * WAYS * run;
       way < WAYS && start < round.entries && rank < round.merged_run; ++way, start += run) {
    if (way != place.quotient % WAYS) {
      int low = 0, high = min(run, round.entries - start);
      while (low < high) {
        const int middle = (low + high) / 2;
        if (is_better(order, entry_at(round, x, runs, start + middle), own)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      rank += low;
    }
  }
  if (rank < round.merged_run) {
    const int to = at.s2 + (group * round.merged_run + rank) * round.step;
    ELEMENTS(long, merged)[to] = own.position;
    if (round.with_values) {
      ELEMENTS(X_TYPE, values)[to] = x[own.position * round.x_step];
    }
  }
}
