#include "storage/integrity/ledger.h"

#include "storage/files/bytes.h"

namespace berth::storage {
namespace {

class TallyOperator final : public rocksdb::AssociativeMergeOperator {
 public:
  // RocksDB has this operator built in, but no public header declares it. Its name lets RocksDB's tools read a store.
  const char* Name() const override { return "UInt64AddOperator"; }

  bool Merge(const rocksdb::Slice&, const rocksdb::Slice* existing, const rocksdb::Slice& value, std::string* sum,
             rocksdb::Logger*) const override {
    *sum =
        BytesOf((existing != nullptr ? DecodeTally(existing->ToStringView()) : 0) + DecodeTally(value.ToStringView()));
    return true;
  }
};

}  // namespace

std::optional<Ledger> DecodeLedger(std::string_view value) {
  if (value.size() != sizeof(Ledger)) return std::nullopt;
  return Load<Ledger>(value.data());
}

uint64_t DecodeTally(std::string_view value) {
  return value.size() == sizeof(uint64_t) ? Load<uint64_t>(value.data()) : 0;
}

std::shared_ptr<rocksdb::MergeOperator> NewTallyOperator() { return std::make_shared<TallyOperator>(); }

}  // namespace berth::storage
