// Scaling workloads, and their rollouts.
#include "engine/c/bridge.h"
#include "schema/json/json.h"

berth_code berth_scale(berth_scheduler* handle, const char* kind, const char* name, int32_t replicas, char** error) {
  return berth::c::Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
                        [&] { return handle->scheduler->Scale(berth::c::RefOf(kind, name), replicas); });
}

berth_code berth_rollout_pause(berth_scheduler* handle, const char* deployment, int32_t paused, char** error) {
  return berth::c::Call({{"scheduler", handle}, {"deployment", deployment}}, error, [&] {
    return handle->scheduler->PauseRollout(berth::c::RefOf("Deployment", deployment), paused != 0);
  });
}

berth_code berth_rollout_restart(berth_scheduler* handle, const char* kind, const char* name, char** error) {
  return berth::c::Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
                        [&] { return handle->scheduler->RestartRollout(berth::c::RefOf(kind, name)); });
}

berth_code berth_rollout_undo(berth_scheduler* handle, const char* kind, const char* name, int64_t to_revision,
                              char** error) {
  return berth::c::Call({{"scheduler", handle}, {"kind", kind}, {"name", name}}, error,
                        [&] { return handle->scheduler->UndoRollout(berth::c::RefOf(kind, name), to_revision); });
}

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
