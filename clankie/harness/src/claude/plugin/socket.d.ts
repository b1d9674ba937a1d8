/** The service's socket. The service writes socket.js beside link.js. */
export const SOCKET: string;
