#include "library/guess.h"

#include "library/likely_draw.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

// A draw that is made up is not recorded.
class Guess final : public Listener {
 public:
  enum class Goal : bool { Plan, Variant };

  Guess(std::shared_ptr<const Registration> shader, Goal goal, Deadline deadline, const Ticket& ticket)
      : shader_(std::move(shader)), goal_(goal), deadline_(deadline), ticket_(ticket) {}

  static v1::RecompileRequest without_a_draw(const Registration& shader) {
    constexpr uint64_t kFrontAddress = 0x7f01'0000'0000, kBackAddress = 0x7f02'0000'0000;
    constexpr uint64_t kUserDataAddress = 0x7f03'0000'0000;
    v1::RecompileRequest request = *shader.request;
    request.mutable_call()->set_priority(v1::PRIORITY_WARM_UP);
    request.mutable_shader()->set_address(kFrontAddress);
    if (request.has_back()) request.mutable_back()->set_address(kBackAddress);
    if (!request.has_compute() && !request.has_pixel()) request.set_user_data_address(kUserDataAddress);
    return request;
  }

  static bool start_variant(const std::shared_ptr<const Registration>& shader, const Plan& plan,
                            v1::RecompileRequest request, UserData user_data, Deadline deadline,
                            const Ticket& ticket) {
    if (!complete_as_likely(plan, user_data, request)) return false;
    shader->start_call(request, deadline, ticket,
                       std::make_shared<Guess>(shader, Goal::Variant, deadline, ticket));
    return true;
  }

  void receive(std::string_view reply, bool last) override {
    v1::RecompileResponse response;
    if (!last || !wire::parse(reply, response)) throw bad_response("it is malformed");
    // The first call's variant is not in the game's catalogue, so no draw may hit it.
    if (goal_ == Goal::Plan && !response.plan().empty()) response.set_reuse(v1::REUSE_NEVER);
    const Answer answer = shader_->client.accept(shader_->place, response);
    const bool goes_on = goal_ == Goal::Plan && answer.plan &&
                         start_variant(shader_, answer.plan->plan, without_a_draw(*shader_),
                                       UserData::Invented, deadline_, ticket_);
    goes_on ? shader_->hand_call_on() : shader_->finish_call();
  }

  void fail(Error) noexcept override { shader_->finish_call(); }

 private:
  const std::shared_ptr<const Registration> shader_;
  const Goal goal_;
  const Deadline deadline_;
  const Ticket ticket_;
};

}  // namespace

void guess_from_code(const std::shared_ptr<const Registration>& shader) {
  // A game may create thousands of shaders at once, and nobody waits for these.
  const Deadline deadline = Deadline::max();
  const Ticket ticket(&shader->calls->group);
  v1::RecompileRequest request = Guess::without_a_draw(*shader);
  // Descriptors in the user data are null so far, and the game has no use for that variant.
  request.mutable_call()->set_game("");
  shader->start_call(request, deadline, ticket,
                     std::make_shared<Guess>(shader, Guess::Goal::Plan, deadline, ticket));
}

bool guess_the_rest(const std::shared_ptr<const Registration>& shader, const Plan& plan,
                    v1::RecompileRequest request, Deadline deadline, const Ticket& ticket) {
  return Guess::start_variant(shader, plan, std::move(request), UserData::Real, deadline, ticket);
}

}  // namespace shaderd::library
