// Completes what the mapper has read: derived fields, defaults, and the checks that need those.
#pragma once

#include <string_view>

#include "schema/manifest/mapper.h"

namespace berth::schema {

// Adds the body, if `object.kind` has one, to an object that has its metadata.
void ReadBody(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::ObjectT& object);

// The parts of ReadBody.
void ReadWorkload(std::string_view kind, std::string_view api_version, const Value& manifest, Mapper& mapper,
                  fb::WorkloadT& workload);
void ReadRolloutPolicy(std::string_view kind, std::string_view api_version, const Value& spec, Checker& checker,
                       fb::WorkloadT& workload);
void ReadJobPolicy(const Value& job, Checker& checker, fb::WorkloadT& workload);
void ReadCronJob(const Value& manifest, Mapper& mapper, fb::CronJobT& cron_job);
void ReadLimitRange(const Value& manifest, Mapper& mapper, fb::LimitRangeT& range);
void ReadResourceQuota(const Value& manifest, Mapper& mapper, fb::ResourceQuotaT& quota);
void ReadPodGroup(std::string_view api_version, const Value& manifest, Mapper& mapper, fb::PodGroupT& group);
// The gang that a workload declares, by an annotation or in a Job's spec.scheduling; or null.
std::unique_ptr<fb::PodGroupT> GangOfWorkload(const Value& manifest, const fb::WorkloadT& workload, Checker& checker);
// `from` is a pod or a template. Null if it is in no group.
std::unique_ptr<fb::MembershipT> MembershipOf(const Value& from, const fb::ObjectMetaT& metadata, Checker& checker);
// `volume` is one of a pod's, or a PersistentVolume's spec. Null unless it is an in-tree plugin's disk.
std::unique_ptr<fb::CloudDiskT> CloudDiskOf(const Value& volume);
void ReadCloudDisk(const Value& manifest, fb::PersistentVolumeT& volume);
// `pod` is a pod or a template.
void ReadQueue(std::string_view kind, const Value& manifest, Mapper& mapper, fb::QueueT& queue);
void CompletePodSpec(const Value& pod, const fb::ObjectMetaT& metadata, Checker& checker, fb::PodSpecT& spec);
// Notes what a pod's status says that its containers have, where that is not what they request.
void ReadResize(const Value& status, Mapper& mapper, fb::PodSpecT& spec);
void CompleteResources(const Value& from, Checker& checker, fb::PodSpecT& spec);
// `claim` is the claim or its template, with `metadata` and `spec`.
void CompleteClaimSpec(const Value& claim, Checker& checker, fb::ClaimSpecT& spec);
void CompleteClaimTemplate(const Value& from, Checker& checker, fb::ClaimTemplateT& claim);

// Gives `into` the greater of each amount. It stays sorted by name.
void RaiseAmounts(const Amounts& from, Amounts& into);

// The status of a condition; empty if the object does not have it.
std::string_view ConditionOf(const Value& manifest, std::string_view type);

}  // namespace berth::schema
