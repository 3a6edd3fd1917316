// Which part of the ground is on the screen. The ground is in metres, with north up.

const MARGIN = 0.02;
const CLOSEST_PX_PER_M = 4;

export class Camera {
  x = 0;
  y = 0;
  /** Pixels a metre. */
  scale = 1;
  width = 0;
  height = 0;
  /** Whether the operator has moved it since it was last aimed. */
  moved = false;
  #farthest = 0;

  /** Show all of these lines, each x, y, x, y … and at least `least_m` across. */
  aim(lines, least_m) {
    let [left, right, bottom, top] = [Infinity, -Infinity, Infinity, -Infinity];
    for (const line of lines) {
      for (let n = 0; n < line.length; n += 2) {
        [left, right] = [Math.min(left, line[n]), Math.max(right, line[n])];
        [bottom, top] = [Math.min(bottom, line[n + 1]), Math.max(top, line[n + 1])];
      }
    }
    const [wide_m, high_m] = [Math.max(right - left, least_m), Math.max(top - bottom, least_m)];
    this.scale = (1 - 2 * MARGIN) * Math.min(this.width / wide_m, this.height / high_m);
    [this.x, this.y, this.moved] = [(left + right) / 2, (bottom + top) / 2, false];
    this.#farthest = Math.min(this.#farthest || Infinity, this.scale / 4);
  }

  pan(right_px, down_px) {
    this.x -= right_px / this.scale;
    this.y += down_px / this.scale;
    this.moved = true;
  }

  /** The point of the screen at `x`, `y` stays where it is. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const held = this.toGround(x, y);
    this.scale = Math.min(Math.max(this.scale * factor, this.#farthest), CLOSEST_PX_PER_M);
    const [nowX, nowY] = this.toScreen(...held);
    this.pan(x - nowX, y - nowY);
  }

  toScreen(x, y) {
    return [
      this.width / 2 + (x - this.x) * this.scale,
      this.height / 2 - (y - this.y) * this.scale,
    ];
  }

  toGround(x, y) {
    return [
      this.x + (x - this.width / 2) / this.scale,
      this.y - (y - this.height / 2) / this.scale,
    ];
  }

  sees([x, y], margin_px = 0) {
    return (
      x > -margin_px && y > -margin_px && x < this.width + margin_px && y < this.height + margin_px
    );
  }

  /** Equal while the picture is. */
  get pose() {
    return [this.x, this.y, this.scale, this.width, this.height, devicePixelRatio].join();
  }
}
