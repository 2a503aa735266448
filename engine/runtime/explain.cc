// Explains a batch as a whole: its pods are tried on a fork that has the rest of it.
#include "engine/runtime/runtime.h"

namespace berth {
namespace {

// A pod or workload of the batch.
struct Question {
  schema::Manifest manifest;
  // What the fork has stored it as. Else it is only tried.
  std::optional<ObjectRef> stored;
  uint64_t sequence = 0;
};

// A gang is judged by its stored members, and claims come from templates only when a pod is made.
bool MustBeStored(const fb::ObjectT& object) {
  if (const fb::PodT* pod = object.body.AsPod()) return pod->spec->group != nullptr;
  const fb::WorkloadT& workload = *object.body.AsWorkload();
  const fb::PodSpecT& spec = *workload.pod_template->spec;
  return spec.group != nullptr || workload.gang != nullptr || !workload.volume_claim_templates.empty() ||
         std::ranges::any_of(spec.volumes, [](const auto& volume) { return volume->ephemeral != nullptr; });
}

// Leaves in `batch` only what the fork is to commit.
absl::StatusOr<std::vector<Question>> TakeQuestions(BatchContents& batch) {
  std::vector<Question> questions;
  for (BatchContents::Change& change : std::exchange(batch.changes, {})) {
    auto* apply = std::get_if<BatchContents::Apply>(&change);
    const fb::Body body = apply != nullptr ? apply->manifest.object->body.type : fb::Body::NONE;
    if (body != fb::Body::Pod && body != fb::Body::Workload) {
      batch.changes.push_back(std::move(change));
      continue;
    }
    Question& question = questions.emplace_back(Question{std::move(apply->manifest)});
    if (!MustBeStored(*question.manifest.object)) continue;
    ObjectRef& ref = question.stored.emplace(RefOf(question.manifest));
    if (ref.name.empty()) ref.name = Cat(question.manifest.object->metadata->generate_name, questions.size());
    BERTH_ASSIGN_OR_RETURN(schema::Manifest copy, ReadStored(ref, question.manifest.json));
    // These two may refuse an update, and the question is where a new one would go.
    if (ref.kind == "Pod" || ref.kind == "Job")
      batch.changes.emplace_back(BatchContents::Delete{.object = ref, .must_exist = false, .options = {.force = true}});
    if (fb::PodT* pod = copy.object->body.AsPod()) pod->spec->node_name.clear();
    batch.changes.emplace_back(BatchContents::Apply{std::move(copy)});
  }
  batch.set.reset();
  return questions;
}

Explanation Answer(const report::Reporter& reporter, Question question, const ExplainOptions& options) {
  std::optional<Explanation> answer =
      question.stored ? reporter.ExplainPodOf(*question.stored, question.sequence, options) : std::nullopt;
  if (!answer) return reporter.Explain(std::move(question.manifest), options);
  const fb::ObjectMetaT& metadata = *question.manifest.object->metadata;
  answer->pod.name = metadata.name.empty() ? metadata.generate_name : metadata.name;
  return *std::move(answer);
}

}  // namespace

absl::StatusOr<std::vector<Explanation>> Scheduler::Explain(Batch pods, const ExplainOptions& options) const {
  return Contain([&]() -> absl::StatusOr<std::vector<Explanation>> {
    BERTH_RETURN_IF_ERROR(BatchContents::Of(pods).first_error);
    BERTH_ASSIGN_OR_RETURN(std::vector<Question> questions, TakeQuestions(BatchContents::Of(pods)));
    std::unique_ptr<Scheduler> fork;
    if (!pods.empty() && !questions.empty()) {
      BERTH_ASSIGN_OR_RETURN(fork, Fork());
      BERTH_RETURN_IF_ERROR(fork->runtime_->Read([&](const report::Reporter& reporter) {
        for (Question& question : questions) question.sequence = reporter.SequenceBefore(question.manifest);
        return absl::OkStatus();
      }));
      BERTH_RETURN_IF_ERROR(fork->Commit(std::move(pods)).status());
    }
    return (fork != nullptr ? fork->runtime_ : runtime_)->Read([&](const report::Reporter& reporter) {
      std::vector<Explanation> explanations;
      explanations.reserve(questions.size());
      for (Question& question : questions) explanations.push_back(Answer(reporter, std::move(question), options));
      return absl::StatusOr<std::vector<Explanation>>(std::move(explanations));
    });
  });
}

}  // namespace berth
