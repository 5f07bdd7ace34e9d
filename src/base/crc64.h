// Computes CRC-64/XZ sixteen bytes at a time (Kounavis and Berry's "slicing"). It notices every
// error within 64 consecutive bits, and all but 2^-64 of the others.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace gpubayes {

class Crc64 {
 public:
  void add(const void* data, std::size_t size) {
    static const Tables tables = make_tables();
    const auto* bytes = static_cast<const unsigned char*>(data);
    std::uint64_t state = state_;
    for (; size >= 16; size -= 16, bytes += 16) {
      std::uint64_t next = 0;
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) next ^= tables[7 - i][bytes[8 + i]];
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) next ^= tables[15 - i][((state >> (8 * i)) ^ bytes[i]) & 255];
      state = next;
    }
    for (; size > 0; --size, ++bytes) state = (state >> 8) ^ tables[0][(state ^ *bytes) & 255];
    state_ = state;
  }

  // The lowest byte comes first.
  std::array<unsigned char, 8> bytes() const {
    std::array<unsigned char, 8> result{};
    for (int i = 0; i < 8; ++i) result[i] = static_cast<unsigned char>(~state_ >> (8 * i));
    return result;
  }

 private:
  // Entry [k][b] is the remainder of the byte b followed by k zero bytes.
  using Tables = std::array<std::array<std::uint64_t, 256>, 16>;

  static Tables make_tables() {
    constexpr std::uint64_t kPolynomial = 0xC96C5795D7870F42;  // This is ECMA-182's, reflected.
    Tables tables{};
    for (int byte = 0; byte < 256; ++byte) {
      std::uint64_t remainder = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) {
          remainder = (remainder >> 1) ^ ((remainder & 1) * kPolynomial);
        }
        table[byte] = remainder;
      }
    }
    return tables;
  }

  std::uint64_t state_ = ~std::uint64_t{0};
};

}  // namespace gpubayes
