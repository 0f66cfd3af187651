#include "session.h"

session_state session;
