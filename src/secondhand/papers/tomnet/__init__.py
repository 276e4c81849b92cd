"""Rabinowitz et al. (2018), "Machine Theory of Mind": the five experiments."""

from secondhand.papers.study import Study


def run(study: Study) -> None:
    from secondhand.papers.tomnet import beliefs, dirichlet, false_beliefs, goals, species, trained
    from secondhand.papers.tomnet.frame import scripted

    dirichlet.run(study)
    goals.run(study)
    species.run(study, scripted(), species.OF_SCRIPTS)
    false_beliefs.run(study, scripted())
    false_beliefs.run_mixed(study)
    beliefs.run(study)
    if not study.quick:  # training these agents alone takes longer than a quick run may
        population = trained.population(study)
        species.run(study, population, species.OF_NETWORKS)
        false_beliefs.run(study, population)
