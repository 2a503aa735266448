#include "engine/api/settings.h"

#include "schema/flat.h"

namespace berth {

std::string EncodeSettings(const Settings& settings) {
  flatbuffers::FlatBufferBuilder builder;
  const auto host = PutText(builder, settings.host);
  const auto configuration = PutText(builder, settings.configuration);
  const auto plugins = builder.CreateVectorOfStrings(settings.host_plugins);
  const auto extenders = builder.CreateVectorOfStrings(settings.host_extenders);
  builder.Finish(fb::CreateSettings(builder, host, configuration, plugins, settings.admission,
                                    settings.workload_controllers, settings.volume_controller,
                                    settings.budget_controller, settings.assumed_ttl_ms, extenders,
                                    settings.deprovisions, settings.readiness_reports));
  return std::string(BytesOf(builder));
}

absl::StatusOr<Settings> DecodeSettings(std::string_view value) {
  const auto* record = Verified<fb::Settings>(value);
  if (record == nullptr || record->assumed_ttl_ms() < 0 || record->assumed_ttl_ms() > int64_t{1} << 52) {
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
                    .assumed_ttl_ms = record->assumed_ttl_ms()};
  for (const auto* name : Each(record->host_plugins())) settings.host_plugins.push_back(name->str());
  for (const auto* name : Each(record->host_extenders())) settings.host_extenders.push_back(name->str());
  return settings;
}

}  // namespace berth
