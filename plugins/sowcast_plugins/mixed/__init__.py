"""The mixed-model engine. docs/methods/mixed-models.md states its model.

Choose the terms and build them     choice, trait, refusals, agreement, model, terms, factors,
                                    spatial
Solve at given variances            equations, blocks, absorbed, solution
Estimate the variances              search, reml, structures
Fit the marker effects              estimates, line_records, stacked, regression
Predict and report                  fit, field_effects, report
Lines without genotypes             lineage, single_step, single_step_fit
Validate                            folds, bundles

With one relationship matrix and one residual, `one_kernel` and `exact_cv` do all of it faster.
With over 20,000 lines and markers, `very_many` fits the marker effects.
`several_traits` joins the models of some traits, with the structures of `covariances`.
`grid` is the solver for lines × environments.
"""
