// Writes history. Each workload and node is a *subject*, with two rings of records of its own: one for what went wrong,
// and one for the rest. So neither a busy neighbour nor its own routine can push out why a pod failed. All other
// entries, and those of subjects that have been deleted, share one more ring.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "engine/state/state.h"

namespace berth::state {

// Of the keys of the shared ring, and of all subjects' rings.
inline constexpr std::string_view kSharedHistoryPrefix = "0";
inline constexpr std::string_view kSubjectHistoryPrefix = "of/";

// Scans the history family as of the last commit.
using HistoryVisitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;
using HistorySource = std::function<absl::Status(std::string_view prefix, HistoryVisitor visit)>;

class HistoryWriter {
 public:
  // As in fb::HistoryEntry.
  struct Entry {
    std::string_view kind;
    std::string_view path;
    std::string_view event;
    std::string_view node;
    std::string_view detail;
    std::string_view owner;
  };

  HistoryWriter(Header& header, RecordBatch& batch, HistorySource stored)
      : header_(header), batch_(batch), stored_(std::move(stored)) {}

  // `subject` is a manifest key, or empty.
  void Add(const std::string& subject, const Entry& entry);
  void SubjectAdded(const std::string& subject);
  void SubjectDeleted(const std::string& subject) { deleted_.insert(subject); }
  // Adds what is left to the batch, before the header has counted the commit.
  void Seal();

 private:
  // A record that is being filled.
  struct Draft {
    flatbuffers::FlatBufferBuilder builder{128};
    std::vector<flatbuffers::Offset<fb::HistoryEntry>> entries;
    uint32_t last_place = 0;
  };
  // What this commit adds to one of a subject's rings.
  struct Addition {
    Draft draft;
    std::deque<std::string> records;
  };
  // The slot that each ring writes next.
  using Cursors = std::array<uint8_t, 2>;

  void Append(Draft& draft, const Entry& entry);
  std::string Finish(Draft& draft, std::string_view subject) const;
  void PutShared(std::string_view record);
  Cursors& CursorsOf(const std::string& subject);
  void Retire(const std::string& subject);

  Header& header_;
  RecordBatch& batch_;
  const HistorySource stored_;
  // Filled in from the store when a subject first gets an entry.
  std::map<std::string, Cursors> cursors_;

  // Of the commit under way.
  Draft shared_;
  std::map<std::pair<std::string, size_t>, Addition> additions_;
  std::set<std::string> deleted_;
  uint32_t places_ = 0;
};

}  // namespace berth::state
