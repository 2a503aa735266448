// Numbers and checksums as they are stored.
#pragma once

#include <rocksdb/file_checksum.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

namespace berth::storage {

static_assert(std::endian::native == std::endian::little, "stored numbers are little-endian");

template <typename Number>
Number Load(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

template <typename Number>
std::string BytesOf(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline uint32_t Crc32c(std::string_view bytes) {
  // Never destroyed, because a thread may be committing while the process exits.
  static const auto* const factory = new std::shared_ptr(rocksdb::GetFileChecksumGenCrc32cFactory());
  const auto generator = (*factory)->CreateFileChecksumGenerator({});
  generator->Update(bytes.data(), bytes.size());
  generator->Finalize();
  return __builtin_bswap32(Load<uint32_t>(generator->GetChecksum().data()));
}

}  // namespace berth::storage
