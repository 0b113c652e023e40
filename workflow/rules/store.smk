# However a run ends, and even if it has nothing to do, it leaves no outdated table or metric.

import atexit
import subprocess


def refresh_copies():
    if not is_real_run():
        return
    if plan.started:  # the settings and code may have changed since they were read
        subprocess.run([sys.executable, "-m", "objlens.engine.job.refresh"])
    else:
        try:
            place.settle(plan.settings.store)
            copies.refresh(plan)
        except (InputError, OSError) as error:
            print(f"objlens: {error}", file=sys.stderr)
    dag = workflow.dag
    if (
        "DVC_ROOT" in os.environ
        and dag is not None
        and dag.targetjobs
        and not any(dag.needrun_jobs())
    ):
        unrecorded.forget()


if workflow.is_main_process:
    with exit_on_bad_input():
        place.attach(plan.settings.store)
    copies.remove_hollow_folders()
    atexit.register(refresh_copies)
