// Plays one episode of a MiniWoB++ page as its own environment does, and shows no reward.
(({ seed, mode, over }) => {
  const tell = (what, body) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/episode/${what}`, false);
    request.send(JSON.stringify(body));
  };
  const close = () => {
    document.body = document.createElement("body");
    document.body.textContent =
      "The task has taken an answer and is over. It cannot be tried again, and shows no result.";
  };
  const begin = () => {
    const end = core.endEpisode;
    core.hideDisplay();
    core.updateDisplay = core.countdownTimer = core.startEpisode = () => {};
    core.endEpisode = (...outcome) => {
      end(...outcome);
      if (!WOB_DONE_GLOBAL) return;
      core.endEpisode = () => {};
      tell("end", WOB_RAW_REWARD_GLOBAL);
      setTimeout(close);
    };
    core.EPISODE_MAX_TIME = 2 ** 31 - 1; // The longest that a timer can be.
    Math.seedrandom(seed);
    core.setDataMode(mode);
    core.startEpisodeReal();
    const wait = () => {
      if (!WOB_TASK_READY) return setTimeout(wait, 20);
      const said = core.getUtterance();
      tell("start", said.utterance ?? said);
    };
    wait();
  };
  addEventListener("load", () => setTimeout(over ? close : begin));
})
