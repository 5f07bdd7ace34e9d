# docs/ is the manual, so the site is built elsewhere.
destination: site

template:
  bootstrap: 5

articles:
  - title: Guides
    navbar: ~
    contents: [gpubayes, conjoint, maxdiff, multilevel, families, own-model, ode, monte-carlo]

reference:
  - title: Choice models
    desc: Conjoint analysis, from a survey's tables to shares and prices.
    contents:
      - gpu_hmnl
      - choice_data
      - maxdiff_data
      - qualtrics_data
      - part_worths
      - wtp
      - choice_shares
      - elasticities
      - best_products
      - turf
      - choice_segments
      - respondent_fit
      - predict.gpubayes_hmnl
      - prior_bayesm
      - cameras

  - title: Regression
    desc: Mixed models, generalised linear models, and a regression for each unit.
    contents:
      - gpu_glmer
      - gpu_glm
      - gpu_hlm
      - regression_families
      - regression_terms
      - regression_priors
      - prior_rstanarm
      - ends_with(".gpubayes_glm")
      - -loo.gpubayes_fit

  - title: Your own model
    contents:
      - gpu_sample
      - gpu_language
      - parameter
      - gpu_optimise
      - gpubayes_optimum
      - gpu_log_density
      - log_lik.gpubayes_sample

  - title: Differential equations
    contents:
      - gpu_ode

  - title: Every fit
    desc: Summaries and draws, model comparison, and long runs.
    contents:
      - gpubayes_fit
      - loo.gpubayes_fit
      - gpu_extend
      - gpu_shard
      - gpubayes_data
      - gpubayes_runs

  - title: Distributions
    contents:
      - gpu_distributions
  - subtitle: Continuous
    contents:
      - gpu_dnorm
      - gpu_dtruncnorm
      - gpu_dlnorm
      - gpu_dt
      - gpu_dcauchy
      - gpu_dlogis
      - gpu_dunif
      - gpu_dbeta
      - gpu_dexp
      - gpu_dgamma
      - gpu_dinvgamma
      - gpu_dchisq
      - gpu_df
      - gpu_dweibull
  - subtitle: Discrete
    contents:
      - gpu_dbinom
      - gpu_dpois
      - gpu_dnbinom
      - gpu_dgeom
      - gpu_dhyper
      - gpu_rcategorical
  - subtitle: Multivariate
    contents:
      - gpu_dmvnorm
      - gpu_ddirichlet
      - gpu_dmultinom
      - gpu_dWishart
      - gpu_dlkj

  - title: Resident vectors
    desc: Data that stay on the device between calls.
    contents:
      - gpu_vector
      - gpu_ifelse
      - gpu_var
      - hist.gpu_vector
      - gpu_memory

  - title: Machine and settings
    contents:
      - gpu_info
      - gpu_options
