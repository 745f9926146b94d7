// Plays one or two videos by one clock, in a loop. The one that lasts longest leads, and the other waits at its end.
const MOST_DRIFT = 0.12; // Seconds. Within this, the follower is only sped up or slowed down.

export class Transport {
  time = 0;
  playing = true;
  #visible = false;
  #ticking = null;

  // `players` gives those that are shown, and `onTick` is called whenever the time or the state changes.
  constructor(element, players, onTick) {
    [this.players, this.onTick] = [players, onTick];
    new IntersectionObserver((entries) => {
      this.#visible = entries.at(-1).isIntersecting;
      this.apply();
    }).observe(element);
  }

  get ready() {
    return this.players().filter((player) => player.isReady);
  }
  get leader() {
    return this.ready.reduce((longest, player) => (player.span[1] > longest.span[1] ? player : longest), this.ready[0]);
  }

  play(playing) {
    if (this.playing && !playing && this.leader) this.time = this.leader.timeOf(this.leader.frameAt(this.time));
    this.playing = playing;
    this.apply();
  }

  seek(time) {
    [this.time, this.playing] = [time, false];
    this.apply();
  }

  restart() {
    this.time = 0;
  }

  // Brings every video to the clock.
  apply() {
    const runs = this.playing && this.#visible;
    if (runs && this.leader) {
      const [start, end] = this.leader.span;
      if (this.time < start || this.time >= end - 1 / this.leader.details.fps) this.time = start;
    }
    for (const player of this.ready) {
      const { video } = player;
      const last = player.timeOf(player.frames - 1);
      video.currentTime = Math.min(this.time, last);
      if (runs && this.time < last) video.play().catch(() => {});
      else video.pause();
    }
    cancelAnimationFrame(this.#ticking);
    if (runs && this.leader) this.#ticking = requestAnimationFrame(this.#tick);
    this.onTick();
  }

  #tick = () => {
    const { leader } = this;
    if (!leader) return;
    this.time = leader.video.currentTime;
    if (leader.video.ended || this.time >= leader.span[1]) {
      this.time = 0;
      return this.apply();
    }
    for (const { video } of this.ready) {
      const behind = video.paused || video.seeking ? 0 : this.time - video.currentTime;
      if (Math.abs(behind) > MOST_DRIFT) video.currentTime = this.time;
      else video.playbackRate = Math.abs(behind) < 0.02 ? 1 : 1 + Math.sign(behind) * 0.1;
    }
    this.onTick();
    this.#ticking = requestAnimationFrame(this.#tick);
  };
}
