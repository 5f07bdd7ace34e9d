#include "models/regression/translation.h"

namespace gpubayes::regression {

TranslationMoves::TranslationMoves(const Translations& translations, State& state,
                                   const DeviceData& data, Likelihood& likelihood, Queue& queue)
    : model_(state.model), likelihood_(&likelihood), queue_(&queue) {
  for (const AliasedColumns& aliased : translations.aliased) {
    const Slices levels = data.groupings[aliased.grouping].levels;
    const int width = aliased.combinations.rows;
    const SliceSums sums(queue, width * aliased.count, {levels.count()},
                         data.groupings[aliased.grouping].is_split);
    const AliasedKernel draw{
        state.new_move(), aliased, sums.totals(),
        queue.allocate<double>(Index{width} * aliased.count * kChains),
        allocate_matrix(queue, AliasedKernel::memory_size(aliased.count, width), kChains)};
    aliased_.push_back(
        {sums,
         draw,
         {levels, EffectsKernel::kSumProducts, width, likelihood.effects(aliased.grouping),
          sums.sums(), aliased.multipliers, nullptr, draw.changes}});
  }
  for (const Nesting& nesting : translations.nestings) {
    const NestedColumn& nested = nesting.column;
    const ChainVectors parent = likelihood.effects(nested.parent),
                       child = likelihood.effects(nested.child);
    const Index sum_items = nesting.children.sum_items;
    const Index child_width = model_->groupings[nested.child].width;
    const NestedKernel move{
        state.new_move(),
        nested,
        parent,
        {queue.allocate<double>(child_width * sum_items * kChains), sum_items},
        queue.allocate<double>(parent.items * kChains),
        likelihood.arrays().predictor,
        queue.allocate<double>(parent.items),
        allocate_matrix(queue, NestedKernel::memory_size(parent.items, nested.crossings), kChains)};
    nested_.push_back({&nesting,
                       move,
                       {data.groupings[nested.child].levels,
                        EffectsKernel::kSubtractParents,
                        1,
                        {child[nested.child_column], child.items},
                        {},
                        nesting.multipliers,
                        nesting.children.level,
                        move.changes}});
  }
}

void TranslationMoves::rebuild(const std::vector<double>& weights) {
  for (const Nested& nested : nested_) {
    const Nesting& nesting = *nested.nesting;
    const Grouping& parent = model_->groupings[nesting.column.parent];
    const double* z = parent.z + Index{nesting.column.column} * model_->rows;
    std::vector<double> curvatures(parent.levels);
    for (std::size_t i = 0; i < nesting.crossing_rows.size(); ++i) {
      const int row = nesting.crossing_rows[i];
      for (const int level : {parent.level[row] - 1, nesting.main_parents[i]}) {
        curvatures[level] += weights[row] * z[row] * z[row];
      }
    }
    queue_->send(nested.move.curvatures, curvatures);
  }
}

void TranslationMoves::launch() {
  for (const Nested& nested : nested_) {
    const int child = nested.move.nested.child, width = model_->groupings[child].width;
    const LevelIndex& children = nested.nesting->children;
    const ChainVectors sums = nested.move.child_sums;
    for (int c = 0; c < width; ++c) {
      queue_->launch(LevelSumKernel{children.order, likelihood_->effects(child)[c], sums[c]});
    }
    children.add_parts(*queue_, sums, width, model_->groupings[child].is_split);
    queue_->launch(nested.move);
    queue_->launch(nested.children);
  }
  for (Aliased& aliased : aliased_) {
    aliased.effects.stage = EffectsKernel::kSumProducts;
    queue_->launch(aliased.effects);
    aliased.sums.add_up(aliased.effects.width * aliased.effects.multipliers.columns);
    queue_->launch(aliased.draw);
    aliased.effects.stage = EffectsKernel::kSubtractProducts;
    queue_->launch(aliased.effects);
  }
}

}  // namespace gpubayes::regression
