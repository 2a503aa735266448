#include "storage/integrity/mark.h"

#include <optional>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/files/bytes.h"
#include "storage/files/layout.h"

namespace berth::storage {
namespace {

// A page apart, so that writing one slot never rewrites the other.
constexpr size_t kSlotSpacing = 4096;
constexpr size_t kSlotSize = sizeof(uint64_t) + sizeof(uint32_t);
constexpr int kMarkWritesPerSync = 64;

std::string EncodeSlot(uint64_t commit) { return BytesOf(commit) + BytesOf(Crc32c(BytesOf(commit))); }

std::optional<uint64_t> DecodeSlot(std::string_view file, size_t slot) {
  const size_t offset = slot * kSlotSpacing;
  if (file.size() < offset + kSlotSize) return std::nullopt;
  const auto commit = Load<uint64_t>(file.data() + offset);
  if (file.substr(offset, kSlotSize) != EncodeSlot(commit)) return std::nullopt;
  return commit;
}

}  // namespace

absl::Status Mark::Create(const Directory& directory, uint64_t commit) {
  std::string contents = EncodeSlot(commit);
  contents.resize(kSlotSpacing);
  return directory.Write(kMarkFile, contents + EncodeSlot(commit), /*sync=*/true);
}

absl::StatusOr<Mark> Mark::Read(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(const std::string file, directory.Read(kMarkFile));
  const std::optional<uint64_t> first = DecodeSlot(file, 0);
  const std::optional<uint64_t> second = DecodeSlot(file, 1);
  if (!first && !second) return Damaged(directory.path(), Cat(kMarkFile, " fails both its checksums"));
  Mark mark(directory);
  mark.commit_ = *std::max(first, second);
  mark.spare_slot_ = first < second ? 0 : 1;
  return mark;
}

absl::Status Mark::OpenForWriting() {
  BERTH_RETURN_IF_ERROR(
      directory_.Check(directory_.file_system()->NewRandomRWFile(directory_.PathOf(kMarkFile), {}, &file_, nullptr)));
  // A writer that was killed may have left the newer slot unsynced.
  return directory_.Check(file_->Sync({}, nullptr));
}

absl::Status Mark::Advance(uint64_t commit) {
  BERTH_RETURN_IF_ERROR(directory_.Check(file_->Write(spare_slot_ * kSlotSpacing, EncodeSlot(commit), {}, nullptr)));
  commit_ = commit;
  return ++unsynced_writes_ < kMarkWritesPerSync ? absl::OkStatus() : Sync();
}

absl::Status Mark::Sync() {
  if (unsynced_writes_ == 0) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(directory_.Check(file_->Sync({}, nullptr)));
  unsynced_writes_ = 0;
  spare_slot_ ^= 1;
  return absl::OkStatus();
}

}  // namespace berth::storage
