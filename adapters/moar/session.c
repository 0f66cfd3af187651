#include "session.h"

moar_session session;
