// How a workload's rollouts have gone.
#include "engine/c/bridge.h"
#include "schema/json/json.h"

berth_code berth_rollout_status(berth_scheduler* handle, const char* kind, const char* name, char** json,
                                char** error) {
  berth::c::Clear(json);
  return berth::c::Call({{"scheduler", handle}, {"kind", kind}, {"name", name}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const auto status, handle->scheduler->GetRolloutStatus(berth::c::RefOf(kind, name)));
    using State = berth::RolloutStatus::State;
    const auto answer = berth::schema::Json::Object({{"complete", status.state == State::kComplete},
                                                     {"deadlineExceeded", status.state == State::kDeadlineExceeded},
                                                     {"message", status.message}});
    return berth::c::HandOver(answer.ToJson(), json);
  });
}

berth_code berth_rollout_history(berth_scheduler* handle, const char* kind, const char* name, char** json,
                                 char** error) {
  using berth::schema::Json;
  berth::c::Clear(json);
  return berth::c::Call({{"scheduler", handle}, {"kind", kind}, {"name", name}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const auto revisions, handle->scheduler->ListRevisions(berth::c::RefOf(kind, name)));
    Json answer = Json::Array();
    for (const berth::Revision& revision : revisions) {
      answer.Append(Json::Object({{"revision", revision.number},
                                  {"changeCause", revision.change_cause},
                                  {"template", Json::Parse(revision.template_json).value_or(Json())}}));
    }
    return berth::c::HandOver(answer.ToJson(), json);
  });
}
