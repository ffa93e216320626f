// The C interface of catalogue.h.

#include "shaderd/catalogue.h"

#include <deque>
#include <map>
#include <set>

#include "common/wire/pipelines.h"
#include "library/guard.h"
#include "library/handles.h"
#include "library/inputs.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

// It shares its variants with the cache, which may evict them.
class Catalogue : public shaderd_catalogue {
 public:
  Catalogue(Client& client, const v1::RecompileRequest& host, Deadline deadline) : shaderd_catalogue{} {
    std::set<std::string> seen;
    const Client::Preloaded receiver{[&](const Answer& answer, std::string_view) { add(answer.outcome); },
                                     [&](const v1::Pipeline& pipeline) {
                                       if (seen.insert(pipeline.SerializeAsString()).second) add(pipeline);
                                     }};
    if (auto failure = client.preload(host, deadline, receiver)) throw std::move(*failure);
    variants = variant_views_.data();
    variant_count = static_cast<uint32_t>(variant_views_.size());
    pipelines = pipeline_views_.data();
    pipeline_count = static_cast<uint32_t>(pipeline_views_.size());
  }

 private:
  struct Pipeline {
    std::vector<const shaderd_variant*> variants;
    std::vector<char> state;
    shaderd_pipeline view;
  };

  void add(const std::shared_ptr<const Outcome>& outcome) {
    const shaderd_variant* variant = outcome->variant->get();
    if (outcomes_.try_emplace(variant->content_id, outcome).second) variant_views_.push_back(variant);
  }

  void add(const v1::Pipeline& noted) {
    if (wire::check_pipeline(noted.content_ids_size(), noted.state().size())) return;
    Pipeline pipeline{.state = {noted.state().begin(), noted.state().end()}};
    for (const uint64_t id : noted.content_ids()) {
      const auto outcome = outcomes_.find(id);
      if (outcome == outcomes_.end()) return;
      pipeline.variants.push_back(outcome->second->variant->get());
    }
    Pipeline& kept = pipelines_.emplace_back(std::move(pipeline));
    kept.view = {sizeof kept.view, static_cast<uint32_t>(kept.variants.size()), kept.variants.data(),
                 kept.state.data(), kept.state.size()};
    pipeline_views_.push_back(&kept.view);
  }

  std::map<uint64_t, std::shared_ptr<const Outcome>> outcomes_;  // by content id
  std::deque<Pipeline> pipelines_;
  std::vector<const shaderd_variant*> variant_views_;
  std::vector<const shaderd_pipeline*> pipeline_views_;
};

// A note that is lost costs one pipeline at the next boot, so nobody hears of a failure.
class Note final : public Listener {
 public:
  explicit Note(Client& client) : client_(client) { ++client_.in_background(); }
  ~Note() override { --client_.in_background(); }

  void receive(std::string_view, bool) override {}
  void fail(Error) noexcept override {}

 private:
  Client& client_;
};

void note_pipeline(Client& client, const shaderd_pipeline& pipeline) {
  if (auto fault = wire::check_pipeline(pipeline.variant_count, pipeline.state_bytes))
    throw std::move(*fault);
  v1::NotePipelineRequest request;
  request.set_game(client.options().game);
  for (const shaderd_variant* variant :
       span_of(pipeline.variants, pipeline.variant_count, "pipeline.variants"))
    request.mutable_pipeline()->add_content_ids(required(variant, "one of pipeline.variants").content_id);
  const auto state =
      span_of(static_cast<const char*>(pipeline.state), pipeline.state_bytes, "pipeline.state");
  request.mutable_pipeline()->mutable_state()->assign(state.begin(), state.end());
  if (client.options().no_cache) return;
  const Call call{wire::Method::NotePipeline, Connection::serialised(request), client.deadline(0)};
  client.connection().local()->start({call, Urgency::Normal, std::make_shared<Note>(client)});
}

}  // namespace
}  // namespace shaderd::library

shaderd_status shaderd_client_note_pipeline(shaderd_client* client, const shaderd_pipeline* pipeline,
                                            shaderd_error** error) {
  using namespace shaderd::library;
  return guarded(
      error, [&] { note_pipeline(*required(client, "client").shared, read_struct(pipeline, "pipeline")); });
}

shaderd_status shaderd_catalogue_load(shaderd_client* client, const shaderd_target* target,
                                      uint64_t timeout_us, shaderd_catalogue** catalogue,
                                      shaderd_error** error) {
  using namespace shaderd::library;
  return guarded(error, [&] {
    required(catalogue, "catalogue") = nullptr;
    Client& shared = *required(client, "client").shared;
    const shaderd_shader_info like{.struct_size = sizeof like, .target = target};
    *catalogue = new Catalogue(shared, read_host(&like), shared.deadline(timeout_us));
  });
}

void shaderd_catalogue_free(shaderd_catalogue* catalogue) {
  delete static_cast<shaderd::library::Catalogue*>(catalogue);
}
