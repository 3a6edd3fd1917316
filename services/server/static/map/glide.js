// While a large map is being moved, its last picture is moved instead of painting a new one.

const SETTLE_MS = 140;

export class Glide {
  #pictures = null;
  #pose = null;
  #timer = null;

  /** `settled` is called once the movement has stopped. */
  constructor(canvases, camera, settled) {
    Object.assign(this, { canvases, camera, settled });
  }

  get moving() {
    return this.#pictures !== null;
  }

  /** The canvases now show what the camera sees. */
  painted() {
    const { x, y, scale } = this.camera;
    this.#pose = { x, y, scale };
  }

  /** The camera has moved. */
  move() {
    if (!this.#pose) return;
    this.#pictures ??= this.canvases.map((canvas) => {
      const copy = new OffscreenCanvas(canvas.width, canvas.height);
      copy.getContext("2d").drawImage(canvas, 0, 0);
      return copy;
    });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#pictures = null;
      this.settled();
    }, SETTLE_MS);
  }

  draw() {
    const { camera } = this;
    const [x, y] = camera.toScreen(this.#pose.x, this.#pose.y);
    const growth = camera.scale / this.#pose.scale;
    const [width, height] = [growth * camera.width, growth * camera.height];
    const corner = [x - width / 2, y - height / 2].map(Math.round);
    this.canvases.forEach((canvas, n) => {
      const pen = canvas.getContext("2d");
      pen.clearRect(0, 0, camera.width, camera.height);
      pen.drawImage(this.#pictures[n], ...corner, width, height);
    });
  }
}
