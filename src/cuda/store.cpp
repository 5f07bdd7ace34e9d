// Resident vectors on a GPU.
#include "runtime/store.h"

#include <algorithm>

#include "cuda/launches.h"
#include "cuda/pipeline.h"
#include "runtime/error.h"
#include "runtime/executor.h"
#include "runtime/process.h"

namespace gpubayes::vec {
namespace {

// Kernels write here, in the host's memory, which saves a copy after each.
struct Board {
  Tally<double> tallies[Slices::kMost];
  int found[kFraction + 1];  // by flag
};

class GpuStore final : public Store {
 public:
  explicit GpuStore(int gpu)
      : gpu_(gpu),
        capacity_(list_gpus()[gpu].memory),
        queue_(cuda::make_queue()),
        board_(cuda::allocate_pinned(sizeof(Board))) {}

  double capacity() const override { return capacity_; }
  double allowance() const override { return capacity_ / 4; }

  Block obtain(std::size_t bytes, double limit) override {
    if (gpu_bytes_held() + static_cast<double>(bytes) > limit) release_gpu_buffers();
    cuda::use_gpu(gpu_);
    if (bytes > kSlab / 32) return cuda::try_allocate_device(bytes);
    // Asking CUDA for memory takes longer than an operation on a short vector, so these share.
    Block slab = slab_.lock();
    if (!slab || carved_ + bytes > kSlab) {
      slab_ = slab = cuda::try_allocate_device(kSlab);
      carved_ = 0;
      if (!slab) return {};
    }
    carved_ += bytes;
    return {slab, slab.get() + (carved_ - bytes)};
  }

  void upload(Span from, Span to, const Settings& settings) override {
    cuda::with_pipeline(here(settings), [&](cuda::Pipeline& pipe) { pipe.upload(from, to); });
  }
  void download(Span from, Span to, const Settings& settings) override {
    if (in_forked_child()) {
      throw Error(
          "This gpu_vector is on the GPU, which a forked process cannot use.\n"
          "Call as.numeric() on it before the fork, or use workers that are not forks.");
    }
    cuda::with_pipeline(here(settings), [&](cuda::Pipeline& pipe) { pipe.download(from, to); });
  }

  Tally<double>* tallies() override { return board().tallies; }

  Flags run(const Task& task, int /*threads*/) override {
    return complete([&](int* found, cudaStream_t queue) {
      std::visit([&](const auto& held) { cuda::launch_vector(held, found, queue); }, task);
    });
  }
  bool map(const MapJob& job, const MapBlock<float>& block, int /*threads*/) override {
    return map_as(job, block);
  }
  bool map(const MapJob& job, const MapBlock<double>& block, int /*threads*/) override {
    return map_as(job, block);
  }

  std::size_t sort_scratch(Span from) override {
    cuda::use_gpu(gpu_);
    return cuda::launch_sort(from, nullptr, {}, queue_.get());
  }
  void sort(Span from, Span to, Span scratch, int /*threads*/) override {
    complete([&](int* /*found*/, cudaStream_t queue) {
      cuda::launch_sort(from, to.data, scratch, queue);
    });
  }

 private:
  static constexpr std::size_t kSlab = 1 << 18;

  Board& board() const { return *reinterpret_cast<Board*>(board_.get()); }

  Settings here(Settings settings) const {
    settings.gpu = gpu_;
    return settings;
  }

  template <class Launch>
  Flags complete(Launch launch) {
    int* found = board().found;
    std::fill_n(found, kFraction + 1, 0);
    cuda::use_gpu(gpu_);
    launch(found, queue_.get());
    cuda::check(cudaStreamSynchronize(queue_.get()), "computing");
    return found[kMadeNan] * kMadeNan | found[kFraction] * kFraction;
  }

  template <class Scalar>
  bool map_as(const MapJob& job, const MapBlock<Scalar>& block) {
    return 0 != complete([&](int* found, cudaStream_t queue) {
             cuda::launch_map(job.family, job.operation, block, found + kMadeNan, queue);
           });
  }

  int gpu_;
  double capacity_;
  cuda::Queue queue_;
  cuda::PinnedMemory board_;
  std::weak_ptr<char> slab_;
  std::size_t carved_ = 0;
};

}  // namespace

std::unique_ptr<Store> make_gpu_store(int gpu) {
  cuda::use_gpu(gpu);
  return std::make_unique<GpuStore>(gpu);
}

}  // namespace gpubayes::vec
