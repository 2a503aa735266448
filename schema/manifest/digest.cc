#include "schema/manifest/digest.h"

#include "schema/base/scalars.h"

namespace berth::schema {
namespace {

enum class DigestPlace { kElsewhere, kRoot, kMetadata, kStatus, kCondition };

bool IsLeftOutOfDigest(DigestPlace place, std::string_view key) {
  // The items of a typed list lack these, so the caller adds them.
  if (place == DigestPlace::kRoot) return key == "apiVersion" || key == "kind";
  if (place == DigestPlace::kMetadata) return key == "resourceVersion" || key == "managedFields";
  return place == DigestPlace::kCondition && (key == "lastHeartbeatTime" || key == "lastProbeTime");
}

DigestPlace DigestPlaceBelow(DigestPlace place, std::string_view key) {
  if (place == DigestPlace::kRoot && key == "metadata") return DigestPlace::kMetadata;
  if (place == DigestPlace::kRoot && key == "status") return DigestPlace::kStatus;
  return place == DigestPlace::kStatus && key == "conditions" ? DigestPlace::kCondition : DigestPlace::kElsewhere;
}

uint64_t CombineHashes(uint64_t first, uint64_t second) {
  uint64_t bits = first * 0x9fb21c651e98df25 + second + 1;
  for (int round = 0; round < 2; ++round) bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
  return bits ^ bits >> 32;
}

uint64_t HashOfValue(const Value& value, DigestPlace place) {
  uint64_t hash = value.size == 0 && !value.text.empty() ? StableHash(value.text) : 0;
  for (const Value& child : value) {
    if (value.is_array()) {
      hash = CombineHashes(hash, HashOfValue(child, place));
    } else if (!IsLeftOutOfDigest(place, child.key)) {
      hash += CombineHashes(StableHash(child.key), HashOfValue(child, DigestPlaceBelow(place, child.key)));
    }
  }
  return CombineHashes(static_cast<uint64_t>(value.type), hash);
}

}  // namespace

uint64_t DigestOf(std::string_view api_version, std::string_view kind, const Value& manifest) {
  return CombineHashes(CombineHashes(StableHash(api_version), StableHash(kind)),
                       HashOfValue(manifest, DigestPlace::kRoot));
}

}  // namespace berth::schema
