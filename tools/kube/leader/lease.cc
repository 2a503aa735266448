#include "tools/kube/leader/lease.h"

#include <algorithm>
#include <utility>

#include "schema/base/text.h"

namespace berth::kube {
namespace {

Json NewLease(const Settings& settings) {
  Json lease;
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";
  lease["metadata"]["name"] = settings.lease_name;
  lease["metadata"]["namespace"] = settings.lease_namespace;
  return lease;
}

// The annotation of the store's copy of the Lease that holds Context::store_identity.
constexpr std::string_view kStoreAnnotation = "berth/store";

// As in client-go: a request that hangs must leave time for another.
Duration PatienceOf(const Settings& settings) { return settings.renew_deadline / 2; }

const std::string& HolderOf(const Json& lease) { return lease.At("spec").At("holderIdentity").text(); }

}  // namespace

std::optional<Lease::Tenure> Lease::Acquire(const std::stop_token& stop) {
  if (!context_.settings.leader_elect) {
    context_.leading_until = Instant::max();
    return stop.stop_requested() ? std::nullopt : std::optional(Tenure{});
  }
  Client client(context_.api, pacer_, stop);
  std::string last_said;
  while (!stop.stop_requested()) {
    const absl::StatusOr<std::optional<Tenure>> tenure = TryAcquire(client);
    if (tenure.ok() && tenure->has_value()) return *tenure;
    context_.phase = tenure.ok() ? Phase::kStandby : Phase::kConnecting;
    const std::string news = tenure.ok() ? "standing by" : Cat("cannot take the lease: ", tenure.status().message());
    if (news != last_said && !stop.stop_requested()) {
      context_.log(tenure.ok() ? LogLevel::kInfo : LogLevel::kWarning, last_said = news);
    }
    SleepUntil(Clock::now() + context_.settings.retry_period, stop);
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<Lease::Tenure>> Lease::TryAcquire(Client& client) {
  const Duration timeout = PatienceOf(context_.settings);
  const Response read = client.Send({.path = Path(), .timeout = timeout});
  const bool reached_before = std::exchange(reached_, read.ok() || read.code == 404);
  if (!reached_) return absl::UnavailableError(read.Describe());
  Json lease = read.ok() ? read.json() : NewLease(context_.settings);
  const Json spec = lease.At("spec");
  if (std::string text = spec.ToJson(); text != observed_spec_) {
    observed_spec_ = std::move(text);
    observed_ = Clock::now();
  }

  // If the Lease is still the one that this very store recorded, there is no need to wait for it to expire: we hold the
  // store's lock, so the process that took it is gone. The lock of a copy proves nothing.
  Tenure tenure{.unbroken = IsOurLastTenure(spec)};
  const bool ours = HolderOf(lease) == context_.identity;
  // A server that has only just come back may still be working off the holder's last requests.
  const bool expired =
      reached_before && Clock::now() - observed_ > std::chrono::seconds(spec.At("leaseDurationSeconds").AsInt());
  if (!tenure.unbroken && !ours && !expired && !HolderOf(lease).empty()) return std::nullopt;

  lease["spec"]["holderIdentity"] = context_.identity;
  lease["spec"]["acquireTime"] = MicroTimeNow();
  lease["spec"]["leaseDurationSeconds"] =
      int64_t{std::chrono::ceil<std::chrono::seconds>(context_.settings.lease_duration).count()};
  lease["spec"]["leaseTransitions"] = spec.At("leaseTransitions").AsInt() + (read.ok() && !ours ? 1 : 0);
  const Response written = Renew(client, read.ok() ? "PUT" : "POST", std::move(lease), timeout);
  if (written.code == 409) return std::nullopt;
  if (!written.ok()) return absl::UnavailableError(written.Describe());

  Json record = NewLease(context_.settings);
  record["metadata"]["annotations"][kStoreAnnotation] = context_.store_identity;
  record["spec"] = lease_.At("spec");
  tenure.record = record.ToJson();
  return tenure;
}

bool Lease::IsOurLastTenure(const Json& spec) const {
  const absl::StatusOr<Object> stored =
      context_.scheduler.Get({"Lease", context_.settings.lease_namespace, context_.settings.lease_name});
  if (!stored.ok()) return false;
  const Json record = Json::Parse(stored->json).value_or(Json());
  const std::string& holder = spec.At("holderIdentity").text();
  return record.At("metadata").At("annotations").At(kStoreAnnotation).text() == context_.store_identity &&
         record.At("spec").At("acquireTime").text() == spec.At("acquireTime").text() &&
         (holder.empty() || holder == HolderOf(record));
}

void Lease::Hold(const std::stop_token& stop) {
  Client client(context_.api, pacer_, stop);
  client.OnlyWhile([this] { return context_.leading(); });
  const auto patience = [this] {
    return std::min(PatienceOf(context_.settings), context_.leading_until.load() - Clock::now());
  };
  Instant began = Clock::now();
  while (SleepUntil(std::min(began + context_.settings.retry_period, context_.leading_until.load()), stop) &&
         context_.leading()) {
    began = Clock::now();
    if (!context_.settings.leader_elect) continue;
    Response response = Renew(client, "PUT", lease_, patience());
    if (response.code == 409) {
      // A conflict need not mean another leader: an earlier renewal of ours may have landed without an answer.
      const Response read = client.Send({.path = Path(), .timeout = patience()});
      if (read.ok()) lease_ = read.json();
      if (read.code == 404 || HolderOf(lease_) != context_.identity) break;
      if (read.ok()) response = Renew(client, "PUT", lease_, patience());
    }
    if (response.ok() || stop.stop_requested()) continue;
    context_.log(LogLevel::kWarning, "cannot renew the lease: " + response.Describe());
  }
  if (!stop.stop_requested()) context_.leading_until = Instant::min();
}

void Lease::Release() {
  const bool held = context_.settings.leader_elect && context_.leading();
  context_.leading_until = Instant::min();
  if (!held) return;
  constexpr std::chrono::seconds kPatience(2);
  Pacer pacer;
  Client client(context_.api, pacer, {});
  Json lease = client.Send({.path = Path(), .timeout = kPatience, .tries = 1}).json();
  if (HolderOf(lease) != context_.identity) return;
  lease["spec"]["holderIdentity"] = "";
  client.Send({.method = "PUT", .path = Path(), .body = lease.ToJson(), .timeout = kPatience, .tries = 1});
}

// The resourceVersion in `lease` makes this a compare-and-swap.
Response Lease::Renew(Client& client, const char* method, Json lease, Duration timeout) {
  // A standby may start counting as soon as the request lands, so we count from before it leaves.
  const Instant began = Clock::now();
  lease["spec"]["renewTime"] = MicroTimeNow();
  Request request{.method = method, .path = Path(), .body = lease.ToJson(), .timeout = timeout};
  if (request.method == "POST") request.path = CollectionPath();
  Response response = client.Send(request);
  if (response.ok()) {
    lease_ = response.json();
    context_.leading_until = began + context_.settings.renew_deadline;
  }
  return response;
}

std::string Lease::CollectionPath() const {
  return Cat("/apis/coordination.k8s.io/v1/namespaces/", context_.settings.lease_namespace, "/leases");
}

std::string Lease::Path() const { return Cat(CollectionPath(), "/", context_.settings.lease_name); }

}  // namespace berth::kube
