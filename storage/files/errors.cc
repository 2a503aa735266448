#include "storage/files/errors.h"

#include "schema/base/text.h"

namespace berth::storage {

absl::Status NoStore(std::string_view directory) {
  return absl::NotFoundError(Cat("there is no store in ", directory));
}

absl::Status Unusable(std::string_view directory, std::string_view cause) {
  return absl::InternalError(Cat("cannot use the store in ", directory, ": ", cause));
}

absl::Status Damaged(std::string_view directory, std::string_view evidence) {
  return absl::DataLossError(Cat("the store in ", directory, " is damaged: ", evidence,
                                 "; use `berth restore` if you have a backup, or `berth repair` to save what is left"));
}

absl::Status WithEvidence(const absl::Status& damage, std::string_view evidence) {
  std::string message(damage.message());
  return absl::DataLossError(message.insert(message.rfind(';'), Cat(" (", evidence, ")")));
}

absl::Status Translate(std::string_view directory, const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string cause = status.getState() != nullptr ? status.getState() : status.ToString();
  // When it cannot write an OPTIONS file, RocksDB passes on only the words of the cause.
  if (status.IsNoSpace() || cause.find("IO error: No space left on device") != std::string::npos) {
    return absl::ResourceExhaustedError(Cat("no space for the store in ", directory, " (", cause,
                                            "); nothing committed is lost: free some space and open it again"));
  }
  if (status.IsIOError() && !status.IsPathNotFound()) return Unusable(directory, cause);
  return Damaged(directory, cause);
}

}  // namespace berth::storage
