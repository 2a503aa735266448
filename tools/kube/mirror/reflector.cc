#include "tools/kube/mirror/reflector.h"

#include <algorithm>
#include <random>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/api/client.h"

namespace berth::kube {
namespace {

constexpr size_t kPageSize = 500;
constexpr std::chrono::seconds kDiscoveryPeriod(10);

// OutOfRange if the query's continue token has expired.
absl::StatusOr<Page> FetchPage(Client& client, const ChangeReader& reader, const std::string& query) {
  const Response response = client.Send({.path = reader.Collection() + query, .timeout = 2 * kRequestTimeout});
  if (response.ok()) return reader.ReadPage(response.body);
  return absl::Status(response.code == 410   ? absl::StatusCode::kOutOfRange
                      : response.code == 403 ? absl::StatusCode::kPermissionDenied
                                             : absl::StatusCode::kUnavailable,
                      response.Describe());
}

class Reflector {
 public:
  Reflector(Context& context, Discovery& discovery, const Resource& resource, const Observer& observer,
            const std::stop_token& stop)
      : context_(context),
        discovery_(discovery),
        reader_{resource, {}, context.settings},
        observer_(observer),
        stop_(stop),
        client_(context.api, pacer_, stop) {}

  void Run() {
    while (!stop_.stop_requested()) {
      const absl::Status status = ListAndWatch();
      // Expiry is routine.
      if (!absl::IsOutOfRange(status)) Complain(status);
      SleepUntil(Clock::now() + backoff_.Next(), stop_);
    }
  }

 private:
  // Returns when a new list is needed.
  absl::Status ListAndWatch() {
    BERTH_RETURN_IF_ERROR(AwaitServedVersion());
    BERTH_ASSIGN_OR_RETURN(resource_version_, List(client_, reader_, observer_));
    ++context_.lists;
    last_complaint_.clear();
    for (bool resumed = false; !stop_.stop_requested(); resumed = true) {
      const Instant began = Clock::now();
      absl::Status status = resumed ? CheckNotAhead() : absl::OkStatus();
      if (status.ok()) status = Watch();
      if (Clock::now() - began > std::chrono::seconds(10)) backoff_.Reset();
      if (!status.ok() && !absl::IsUnavailable(status)) return status;
      Complain(status);
      SleepUntil(Clock::now() + backoff_.Next(), stop_);
    }
    return absl::OkStatus();
  }

  absl::Status AwaitServedVersion() {
    for (bool first = true;; first = false) {
      BERTH_ASSIGN_OR_RETURN(reader_.version, discovery_.ServedVersion(reader_.resource));
      if (!reader_.version.empty()) return absl::OkStatus();
      if (first) observer_.listed(reader_.resource.stored_kind, {});
      if (!SleepUntil(Clock::now() + kDiscoveryPeriod, stop_)) return absl::CancelledError();
    }
  }

  // After a restore of etcd, a server accepts a watch from what is now its future, and stays silent.
  absl::Status CheckNotAhead() {
    BERTH_ASSIGN_OR_RETURN(const Page present, FetchPage(client_, reader_, "?limit=1"));
    if (!IsOlder(present.resource_version, resource_version_)) return absl::OkStatus();
    return absl::DataLossError(Cat("the server has gone back from version ", resource_version_, " to ",
                                   present.resource_version, "; listing again"));
  }

  // OK or Unavailable if another watch can go on from where this one ended.
  absl::Status Watch() {
    std::random_device random;
    const std::chrono::seconds length(std::uniform_int_distribution(300, 600)(random));
    absl::Status status;
    const Response response = client_.Send({
        .path = Cat(reader_.Collection(), "?watch=true&allowWatchBookmarks=true&resourceVersion=",
                    http::Escape(resource_version_), "&timeoutSeconds=", length.count()),
        .timeout = length + kRequestTimeout,
        .on_line = [&](std::string_view line) { return (status = Take(line)).ok(); },
    });
    if (!status.ok() || response.ok()) return status;
    if (response.code == 410) return absl::OutOfRangeError(response.Describe());
    // With 504, some servers say that the resourceVersion lies in their future.
    if (response.rejected() || response.code == 504) return absl::UnknownError(response.Describe());
    return absl::UnavailableError(response.Describe());
  }

  absl::Status Take(std::string_view line) {
    if (line.empty()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(WatchEvent event, reader_.ReadEvent(line));
    resource_version_ = std::move(event.resource_version);
    last_complaint_.clear();
    if (event.change) observer_.changed(*std::move(event.change));
    return absl::OkStatus();
  }

  // Once for each outage.
  void Complain(const absl::Status& status) {
    if (status.ok() || stop_.stop_requested()) return;
    const std::string_view cause = ToStd(status.message());
    // libcurl's messages end in a time that differs on every try.
    if (const std::string_view gist = cause.substr(0, cause.find(" after ")); gist != last_complaint_) {
      last_complaint_ = gist;
      context_.log(LogLevel::kWarning, Cat("cannot follow ", reader_.resource.stored_kind, " objects: ", cause));
    }
  }

  Context& context_;
  Discovery& discovery_;
  ChangeReader reader_;
  const Observer& observer_;
  std::stop_token stop_;
  Pacer pacer_;
  Client client_;
  Backoff backoff_;
  std::string resource_version_;
  std::string last_complaint_;
};

}  // namespace

// Without a resourceVersion the list is current, so it shows every write that came before it.
absl::StatusOr<std::string> List(Client& client, const ChangeReader& reader, const Observer& observer) {
  std::vector<Name> names;
  std::vector<Change> pending;
  for (std::string next;;) {
    absl::StatusOr<Page> page =
        FetchPage(client, reader, Cat("?limit=", kPageSize, next.empty() ? "" : "&continue=", http::Escape(next)));
    if (absl::IsOutOfRange(page.status())) {
      // Paging takes longer than the server remembers, and might again. So, as client-go does, ask for all at once.
      names.clear();
      pending.clear();
      page = FetchPage(client, reader, "");
    }
    BERTH_RETURN_IF_ERROR(page.status());
    for (Change& object : page->items) {
      names.push_back(NameIn(object.ref));
      if (reader.resource.kind != "Pod" || object.bound) {
        observer.changed(std::move(object));
        continue;
      }
      // Its text is a fraction of the size, and is read again in microseconds.
      if (pending.size() >= kPageSize) object.manifest = nullptr;
      pending.push_back(std::move(object));
    }
    next = page->next;
    if (!next.empty()) continue;
    std::ranges::stable_sort(pending, {}, &Change::created);
    for (Change& pod : pending) observer.changed(std::move(pod));
    observer.listed(reader.resource.stored_kind, names);
    return page->resource_version;
  }
}

Reflectors::Reflectors(Context& context, Inbox& inbox, Observer observer)
    : context_(context),
      observer_(std::move(observer)),
      relay_{[this, &inbox](Change change) {
               inbox.Post([this, change = std::move(change)]() mutable { observer_.changed(std::move(change)); });
             },
             [this, &inbox](const std::string& kind, const std::vector<Name>& names) {
               inbox.Post([this, kind, names] { Listed(kind, names); });
             }} {}

void Reflectors::Start() {
  for (const Resource& resource : Resources()) {
    if (!resource.watched) continue;
    unlisted_.insert(resource.stored_kind);
    if (resource.kind != "Pod") Follow(resource);
  }
}

void Reflectors::Follow(const Resource& resource) {
  threads_.emplace_back(
      [this, &resource] { Reflector(context_, discovery_, resource, relay_, stop_.get_token()).Run(); });
}

void Reflectors::Listed(const std::string& kind, const std::vector<Name>& names) {
  observer_.listed(kind, names);
  // Pods come last, so that each finds its node, claims and group in the store.
  if (unlisted_.erase(kind) > 0 && unlisted_.size() == 1) Follow(ResourceOf("Pod"));
}

}  // namespace berth::kube
