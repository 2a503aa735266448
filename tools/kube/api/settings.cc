#include "tools/kube/api/settings.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::kube {
namespace {

using schema::Json;

constexpr std::chrono::hours kLongestSetting(24);

absl::Status ReadDuration(const Json& election, const char* field, Duration& duration) {
  const Json& value = election.At(field);
  if (value.is_null()) return absl::OkStatus();
  const std::chrono::milliseconds length(schema::ParseDurationMs(value.text()).value_or(0));
  if (length.count() <= 0 || length > kLongestSetting) {
    return absl::InvalidArgumentError(
        Cat("leaderElection.", field, ": \"", value.text(), "\" is not a duration from 1ms to 24h, such as 15s"));
  }
  duration = length;
  return absl::OkStatus();
}

absl::Status ReadName(const Json& election, const char* field, std::string& name) {
  const std::string& given = election.At(field).text();
  if (given.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string::npos) {
    return absl::InvalidArgumentError(Cat("leaderElection.", field, ": \"", given, "\" is not a DNS name"));
  }
  if (!given.empty()) name = given;
  return absl::OkStatus();
}

absl::Status ReadElection(const Json& election, Settings& settings) {
  if (const Json& elect = election.At("leaderElect"); !elect.is_null()) {
    if (elect.type() != Json::Type::kBool) {
      return absl::InvalidArgumentError("leaderElection.leaderElect must be true or false, without quotes");
    }
    settings.leader_elect = elect.AsBool();
  }
  if (!settings.leader_elect) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(ReadName(election, "resourceNamespace", settings.lease_namespace));
  BERTH_RETURN_IF_ERROR(ReadName(election, "resourceName", settings.lease_name));
  BERTH_RETURN_IF_ERROR(ReadDuration(election, "leaseDuration", settings.lease_duration));
  BERTH_RETURN_IF_ERROR(ReadDuration(election, "renewDeadline", settings.renew_deadline));
  BERTH_RETURN_IF_ERROR(ReadDuration(election, "retryPeriod", settings.retry_period));
  if (settings.retry_period >= settings.renew_deadline || settings.renew_deadline >= settings.lease_duration) {
    return absl::InvalidArgumentError("leaderElection needs retryPeriod < renewDeadline < leaseDuration");
  }
  return absl::OkStatus();
}

absl::Status ReadClientConnection(const Json& client, Settings& settings) {
  settings.kubeconfig = client.At("kubeconfig").text();
  const Json& qps = client.At("qps");
  if (!qps.is_null() && (qps.type() != Json::Type::kNumber || !absl::SimpleAtod(qps.text(), &settings.qps) ||
                         (settings.qps > 0 && settings.qps < 0.01))) {
    return absl::InvalidArgumentError("clientConnection.qps must be a number from 0.01 up, or 0 for no limit");
  }
  if (const int64_t burst = client.At("burst").AsInt(); burst > 0) settings.burst = std::min<int64_t>(burst, 1'000'000);
  return absl::OkStatus();
}

// An unnamed profile would be `default-scheduler`, and take kube-scheduler's pods. Returns whether `file` changed.
bool NameTheOnlyProfile(Json& file, const char* name) {
  const std::vector<Json>& profiles = file.At("profiles").items();
  if (profiles.size() > 1 || (!profiles.empty() && !profiles[0].At("schedulerName").text().empty())) return false;
  if (profiles.empty()) file["profiles"].Append(Json::Object());
  file["profiles"].items()[0]["schedulerName"] = name;
  return true;
}

void ReadProfile(const Json& profile, Settings& settings) {
  settings.scheduler_names.insert(profile.At("schedulerName").text());
  for (const Json& plugin : profile.At("pluginConfig").items()) {
    const int64_t seconds = plugin.At("args").At("bindTimeoutSeconds").AsInt();
    if (plugin.At("name").text() != "VolumeBinding" || seconds <= 0) continue;
    settings.bind_timeout = std::min<std::chrono::seconds>(std::chrono::seconds(seconds), kLongestSetting);
  }
}

}  // namespace

absl::StatusOr<Settings> ReadSettings(const std::string& configuration, const char* default_name) {
  Json file;
  if (!configuration.empty()) {
    BERTH_ASSIGN_OR_RETURN(file, Json::Parse(configuration));
  }
  if (file.is_null()) {
    file["apiVersion"] = "kubescheduler.config.k8s.io/v1";
    file["kind"] = "KubeSchedulerConfiguration";
  }
  const Json& profiles = file.At("profiles");
  if (file.type() != Json::Type::kObject || (!profiles.is_null() && profiles.type() != Json::Type::kArray)) {
    return absl::InvalidArgumentError("expected a KubeSchedulerConfiguration, whose profiles are a list");
  }
  Settings settings;
  settings.configuration = NameTheOnlyProfile(file, default_name) ? file.ToJson() : configuration;
  for (const Json& profile : file.At("profiles").items()) ReadProfile(profile, settings);
  for (const Json& entry : file.At("extenders").items()) settings.extenders.push_back(entry.ToJson());
  BERTH_RETURN_IF_ERROR(ReadElection(file.At("leaderElection"), settings));
  BERTH_RETURN_IF_ERROR(ReadClientConnection(file.At("clientConnection"), settings));
  return settings;
}

}  // namespace berth::kube
