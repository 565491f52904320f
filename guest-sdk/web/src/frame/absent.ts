/** The script of what the server sends in place of a page that is not there. */

import { greet } from "./greeting";

greet(true);
