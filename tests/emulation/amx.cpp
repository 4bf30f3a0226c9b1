// AMX on a CPU without it. The kernels' own machine code runs, and each tile instruction raises
// SIGILL, whose handler decodes it and does as Intel's manual defines. What the hardware would
// refuse aborts.
#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <ucontext.h>
#include <xmmintrin.h>

namespace {

struct Configuration {
  std::uint8_t palette;
  std::uint8_t reserved[15];
  std::uint16_t row_bytes[16];
  std::uint8_t rows[16];
};

thread_local Configuration shapes;
thread_local std::uint32_t tiles[8][16][16];

void expect(bool holds, const char* rule) {
  if (!holds) {
    std::fprintf(stderr, "AMX: expected that %s\n", rule);
    std::abort();
  }
}

// C4, two bytes of VEX, the opcode, and ModRM with any SIB and displacement.
struct Instruction {
  enum Prefix { kNone, k66, kF3, kF2 };

  Instruction(const std::uint8_t* code, const greg_t* saved)
      : prefix(code[2] & 3), opcode(code[3]), tile(code[4] >> 3 & 7), left(code[4] & 7),
        right(~code[2] >> 3 & 15), has_memory(code[4] >> 6 != 3) {
    expect(code[0] == 0xC4 && (code[1] & 31) == 2, "only tile instructions are illegal");
    static constexpr int kRegisters[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                         REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                         REG_R12, REG_R13, REG_R14, REG_R15};
    if (!has_memory) {
      return;
    }
    const int mode = code[4] >> 6;
    const bool has_sib = left == 4;
    const int base = has_sib ? code[length++] & 7 : left;
    if (const int index = (code[5] >> 3 & 7) | (~code[1] >> 3 & 8); has_sib && index != 4) {
      stride = saved[kRegisters[index]] << (code[5] >> 6);
    }
    const bool has_base = mode != 0 || base != 5;
    std::int32_t displacement = mode == 1 ? static_cast<std::int8_t>(code[length++]) : 0;
    if (mode == 2 || !has_base) {
      std::memcpy(&displacement, code + length, sizeof displacement);
      length += sizeof displacement;
    }
    const greg_t origin = has_base  ? saved[kRegisters[base | (~code[1] >> 2 & 8)]]
                          : has_sib ? 0
                                    : saved[REG_RIP] + length;
    address = reinterpret_cast<std::byte*>(origin + displacement);
  }

  int prefix, opcode, tile, left, right;
  bool has_memory;
  int length = 5;
  std::byte* address = nullptr;
  greg_t stride = 0;
};

void configure(const std::byte* from) {
  std::memset(tiles, 0, sizeof tiles);
  shapes = {};
  if (from != nullptr) {
    std::memcpy(&shapes, from, sizeof shapes);
    expect(shapes.palette == 1, "the palette is 1");
  }
  for (int t = 0; t < 16; ++t) {
    expect(shapes.rows[t] <= (t < 8 ? 16 : 0) && shapes.row_bytes[t] <= (t < 8 ? 64 : 0),
           "tiles fit their registers");
  }
}

void move(const Instruction& in, bool stores) {
  for (int r = 0; r < shapes.rows[in.tile]; ++r) {
    void* memory = in.address + r * in.stride;
    void* row = tiles[in.tile][r];
    std::memcpy(stores ? memory : row, stores ? row : memory, shapes.row_bytes[in.tile]);
  }
}

// Calls add(sum, a row of A, the words of one column of B, their count) for each sum.
template <class Add> void multiply(const Instruction& in, Add add) {
  const int words = shapes.rows[in.right];
  expect(in.tile != in.left && in.tile != in.right && in.left != in.right &&
             shapes.rows[in.tile] == shapes.rows[in.left] &&
             shapes.row_bytes[in.left] == 4 * words &&
             shapes.row_bytes[in.tile] == shapes.row_bytes[in.right],
         "the shapes of a product agree");
  for (int n = 0; n < shapes.row_bytes[in.tile] / 4; ++n) {
    std::uint32_t column[16];
    for (int k = 0; k < words; ++k) {
      column[k] = tiles[in.right][k][n];
    }
    for (int m = 0; m < shapes.rows[in.tile]; ++m) {
      add(tiles[in.tile][m][n], tiles[in.left][m], column, words);
    }
  }
}

template <class A, class B>
void add_bytes(std::uint32_t& sum, const std::uint32_t* a, const std::uint32_t* b, int words) {
  std::uint32_t total = sum;
  for (int k = 0; k < 4 * words; ++k) {
    total += reinterpret_cast<const A*>(a)[k] * reinterpret_cast<const B*>(b)[k];
  }
  sum = total;
}

// The even and the odd products are added up apart.
void add_bfloat16(std::uint32_t& sum, const std::uint32_t* a, const std::uint32_t* b, int words) {
  const auto real = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
  float even = 0;
  float odd = 0;
  for (int k = 0; k < words; ++k) {
    even = std::fma(real(a[k] << 16), real(b[k] << 16), even);
    odd = std::fma(real(a[k] & 0xFFFF0000U), real(b[k] & 0xFFFF0000U), odd);
  }
  sum = std::bit_cast<std::uint32_t>(real(sum) + (even + odd));
}

void execute(int /*signal*/, siginfo_t* /*cause*/, void* context) {
  constexpr unsigned kFlushesDenormals = 0x9FC0;
  _mm_setcsr(kFlushesDenormals); // Until the handler returns.
  greg_t* saved = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const Instruction in(reinterpret_cast<const std::uint8_t*>(saved[REG_RIP]), saved);
  const auto is = [&](int opcode, int prefix) {
    return in.opcode == opcode && in.prefix == prefix;
  };
  saved[REG_RIP] += in.length;
  if (is(0x49, Instruction::kNone)) { // LDTILECFG, or without memory TILERELEASE.
    return configure(in.has_memory ? in.address + in.stride : nullptr);
  }
  expect(shapes.rows[in.tile] > 0, "the tiles are configured");
  if (is(0x49, Instruction::kF2)) {
    std::memset(tiles[in.tile], 0, sizeof tiles[0]);
  } else if (is(0x4B, Instruction::kF2) || is(0x4B, Instruction::kF3)) {
    move(in, in.prefix == Instruction::kF3);
  } else if (is(0x5C, Instruction::kF3)) {
    multiply(in, add_bfloat16);
  } else if (is(0x5E, Instruction::k66)) {
    multiply(in, add_bytes<std::uint8_t, std::int8_t>);
  } else {
    expect(is(0x5E, Instruction::kF3), "the instruction is known");
    multiply(in, add_bytes<std::int8_t, std::uint8_t>);
  }
}

[[gnu::constructor]] void install() {
  struct sigaction action{};
  action.sa_sigaction = execute;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, nullptr);
}

} // namespace
