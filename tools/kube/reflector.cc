#include "tools/kube/reflector.h"

#include <algorithm>
#include <iterator>
#include <random>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/api/client.h"

namespace berth::kube {
namespace {

constexpr int kPageSize = 500;
constexpr std::chrono::seconds kDiscoveryPeriod(10);

class Reflector {
 public:
  Reflector(Context& context, const Resource& resource, const Observer& observer, const std::stop_token& stop)
      : context_(context), resource_(resource), observer_(observer), stop_(stop), client_(context.api, pacer_, stop) {}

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
    BERTH_RETURN_IF_ERROR(List());
    while (!stop_.stop_requested()) {
      const Instant began = Clock::now();
      absl::Status status = Watch();
      if (Clock::now() - began > std::chrono::seconds(10)) backoff_.Reset();
      if (!status.ok() && !absl::IsUnavailable(status)) return status;
      Complain(status);
      SleepUntil(Clock::now() + backoff_.Next(), stop_);
    }
    return absl::OkStatus();
  }

  absl::Status AwaitServedVersion() {
    version_ = resource_.versions.front();
    for (bool first = true; resource_.optional; first = false) {
      BERTH_ASSIGN_OR_RETURN(version_, Discover());
      if (!version_.empty()) break;
      if (first) observer_.listed({});
      if (!SleepUntil(Clock::now() + kDiscoveryPeriod, stop_)) return absl::CancelledError();
    }
    return absl::OkStatus();
  }

  // Empty if none is served. Discovery needs no grant, whereas listing a missing kind without one gives 403.
  absl::StatusOr<std::string_view> Discover() {
    for (const std::string_view version : resource_.versions) {
      const Response response = client_.Get(resource_.Prefix(version));
      if (response.code == 404) continue;
      if (!response.ok()) return absl::UnavailableError(response.Describe());
      const Json served = response.json();
      for (const Json& entry : served.At("resources").items()) {
        if (entry.At("name").text() == resource_.plural) return version;
      }
    }
    return std::string_view();
  }

  // Without a resourceVersion the list is current, so it shows every write that came before it.
  absl::Status List() {
    std::vector<Change> objects;
    Page page;
    do {
      const std::string from = page.next.empty() ? "" : Cat("&continue=", http::Escape(page.next));
      const Response response =
          client_.Send({.path = Cat(Collection(), "?limit=", kPageSize, from), .timeout = 2 * kRequestTimeout});
      if (!response.ok()) return absl::UnavailableError(response.Describe());
      BERTH_ASSIGN_OR_RETURN(page, Reader().ReadPage(response.body));
      std::ranges::move(page.items, std::back_inserter(objects));
    } while (!page.next.empty());
    std::ranges::stable_sort(objects, {}, &Change::created);
    resource_version_ = page.resource_version;
    ++context_.lists;
    last_complaint_.clear();
    observer_.listed(std::move(objects));
    return absl::OkStatus();
  }

  // OK or Unavailable if another watch can go on from where this one ended.
  absl::Status Watch() {
    std::random_device random;
    const std::chrono::seconds length(std::uniform_int_distribution(300, 600)(random));
    absl::Status status;
    const Response response = client_.Send({
        .path = Cat(Collection(), "?watch=true&allowWatchBookmarks=true&resourceVersion=",
                    http::Escape(resource_version_), "&timeoutSeconds=", length.count()),
        .timeout = length + kRequestTimeout,
        .on_line = [&](std::string_view line) { return (status = Take(line)).ok(); },
    });
    if (!status.ok() || response.ok()) return status;
    if (response.code == 410) return absl::OutOfRangeError(response.Describe());
    // 504 is how a server says that the resourceVersion lies in its future, as after a restore of etcd.
    if (response.rejected() || response.code == 504) return absl::UnknownError(response.Describe());
    return absl::UnavailableError(response.Describe());
  }

  absl::Status Take(std::string_view line) {
    if (line.empty()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(WatchEvent event, Reader().ReadEvent(line));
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
      context_.log(LogLevel::kWarning, Cat("cannot follow ", resource_.stored_kind, " objects: ", cause));
    }
  }

  std::string Collection() const { return Cat(resource_.Prefix(version_), "/", resource_.plural); }
  ChangeReader Reader() const { return {resource_, version_, context_.settings}; }

  Context& context_;
  const Resource& resource_;
  const Observer& observer_;
  std::stop_token stop_;
  Pacer pacer_;
  Client client_;
  Backoff backoff_;
  std::string_view version_;
  std::string resource_version_;
  std::string last_complaint_;
};

}  // namespace

void Reflect(Context& context, const Resource& resource, const Observer& observer, const std::stop_token& stop) {
  Reflector(context, resource, observer, stop).Run();
}

}  // namespace berth::kube
