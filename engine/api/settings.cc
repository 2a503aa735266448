#include "engine/api/settings.h"

#include "schema/flat.h"

namespace berth {

std::string EncodeSettings(const Settings& settings) {
  flatbuffers::FlatBufferBuilder builder;
  const auto host = PutText(builder, settings.host);
  const auto configuration = PutText(builder, settings.configuration);
  const auto plugins = builder.CreateVectorOfStrings(settings.host_plugins);
  const auto extenders = builder.CreateVectorOfStrings(settings.host_extenders);
  builder.Finish(
      fb::CreateSettings(builder, host, configuration, plugins, settings.admission, settings.workload_controllers,
                         settings.volume_controller, settings.budget_controller, settings.assumed_ttl_ms, extenders,
                         settings.deprovisions, settings.readiness_reports, settings.resizes,
                         settings.default_toleration_ms, settings.heartbeat_grace_ms, settings.device_claims));
  return std::string(BytesOf(builder));
}

absl::StatusOr<Settings> DecodeSettings(std::string_view value) {
  const auto* record = Verified<fb::Settings>(value);
  const auto is_duration = [](int64_t ms) { return ms >= 0 && ms <= int64_t{1} << 52; };
  if (record == nullptr || !is_duration(record->assumed_ttl_ms()) || !is_duration(record->default_toleration_ms()) ||
      !is_duration(record->heartbeat_grace_ms())) {
    return absl::DataLossError("the settings record is malformed");
  }
  Settings settings{.host = std::string(View(record->host())),
                    .configuration = std::string(View(record->configuration())),
                    .admission = record->admission(),
                    .workload_controllers = record->workload_controllers(),
                    .volume_controller = record->volume_controller(),
                    .budget_controller = record->budget_controller(),
                    .deprovisions = record->deprovisions(),
                    .readiness_reports = record->readiness_reports(),
                    .assumed_ttl_ms = record->assumed_ttl_ms(),
                    .resizes = record->resizes(),
                    .default_toleration_ms = record->default_toleration_ms(),
                    .heartbeat_grace_ms = record->heartbeat_grace_ms(),
                    .device_claims = record->device_claims()};
  for (const auto* name : Each(record->host_plugins())) settings.host_plugins.push_back(name->str());
  for (const auto* name : Each(record->host_extenders())) settings.host_extenders.push_back(name->str());
  return settings;
}

}  // namespace berth
