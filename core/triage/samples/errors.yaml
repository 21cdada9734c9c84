auth: [[401, x]]
